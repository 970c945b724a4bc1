from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

register = template.Library()


@register.simple_tag(takes_context=True)
def tab(context: template.Context, title: str, path: str, *also: str, exact: bool = False) -> SafeString:
    """A link to a path within the project, marked as current on that path, on `also`, and below them."""
    root = context["project"].url
    here = context["request"].path.removeprefix(root)
    current = here == path if exact or not path else here.startswith((path, *also))
    return format_html('<a href="{}{}" aria-current="{}">{}</a>', root, path, "page" if current else "false", title)
