"""A case's fields as people read them. The shape of a value picks its layout; its text always stays text."""

from labeling.content.layout import render, snippet
from labeling.content.prose import instructions

__all__ = ["instructions", "render", "snippet"]
