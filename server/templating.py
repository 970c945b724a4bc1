"""Django's templates, without the space that they would leave after a Chinese sentence.

A template puts white space between two sentences, which is wrong after a full-width stop. The template's own white
space is marked when it is compiled, so that the spaces in what users wrote are never touched.
"""

import re
from typing import Any

from django.template import base
from django.template.backends import django
from django.template.loaders import cached
from django.template.loaders.base import Loader as PlainLoader
from django.utils.safestring import SafeString

# Half of a surrogate pair, which no stored or submitted text can hold.
_MARK = "\udc20"
_BEFORE_OPENING_SPACE = re.compile(r"^((?:</\w+>)*)(?=\s)")
_AFTER_A_STOP = re.compile(rf"([。！？：；](?:</\w+>)*)(?:{_MARK}\s+)+")


class _Marking(PlainLoader):
    def get_template(self, *args: Any, **how: Any) -> base.Template:
        template = super().get_template(*args, **how)
        texts: list[Any] = template.nodelist.get_nodes_by_type(base.TextNode)
        for text in texts:
            text.s = _BEFORE_OPENING_SPACE.sub(rf"\1{_MARK}", text.s)
        return template


class Loader(cached.Loader, _Marking):
    """The cache comes first, so a template is marked once."""


class _Template(django.Template):
    def render(self, context: Any = None, request: Any = None) -> SafeString:
        return SafeString(_AFTER_A_STOP.sub(r"\1", super().render(context, request)).replace(_MARK, ""))


class Templates(django.DjangoTemplates):
    def get_template(self, template_name: str) -> _Template:
        return _Template(super().get_template(template_name).template, self)
