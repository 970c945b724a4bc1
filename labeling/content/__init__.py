"""A case's fields as people read them. The shape of a value picks its layout; its text always stays text."""

from labeling.content.layout import render
from labeling.content.prose import instructions
from labeling.content.snippets import snippet

__all__ = ["instructions", "render", "snippet"]
