"""What all forms share: their markup, and the way a refusal reaches the page."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.forms import BaseForm
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest

from labeling.refusal import Refusal


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


@contextmanager
def refusal_shown(where: BaseForm | HttpRequest) -> Iterator[None]:
    """Turn a Refusal into an error on this form, or into a message on the request's next page."""
    try:
        yield
    except Refusal as refusal:
        if isinstance(where, BaseForm):
            where.add_error(None, str(refusal))
        else:
            messages.error(where, str(refusal))
