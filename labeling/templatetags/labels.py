from django import template

from labeling.scale import UNKNOWN

register = template.Library()


@register.filter
def spoken(value: str) -> str:
    """A person's label as the pages say it."""
    return "can’t tell" if value == UNKNOWN else value
