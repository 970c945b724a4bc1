"""A document for paper: blocks in one column under numbered headings, as printable HTML or as Word."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import NamedTuple

from kappadesk.render.blocks import Block, Section

# By a file's extension: the module that writes it, and its content type.
FORMATS = {
    "html": ("html", "text/html; charset=utf-8"),
    "docx": ("word", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
}


class Paper(NamedTuple):
    # What kind of document it is, above its title.
    kind: str
    title: str
    subtitle: str
    sections: Sequence[Section]
    # At the foot of each page, so that a loose one still says what it belongs to.
    footer: str


def write(paper: Paper, format: str) -> bytes:
    return import_module(f"kappadesk.render.{FORMATS[format][0]}").write_paper(paper)


def numbered(sections: Sequence[Section]) -> list[Section]:
    """In one column, with numbers on two levels of headings, by which a reader can cite them."""
    found = []
    for number, section in enumerate(sections, 1):
        blocks, inner = list(_in_one_column(section.blocks)), 0
        for place, block in enumerate(blocks):
            if isinstance(block, Section):
                inner += 1
                blocks[place] = block._replace(title=f"{number}.{inner}\u2002{block.title}")
        found.append(Section(f"{number}\u2002{section.title}", blocks, section.anchor))
    return found


def _in_one_column(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        if not isinstance(block, Section):
            yield block
        elif not block.title:
            yield from _in_one_column(block.blocks)
        elif inner := list(_in_one_column(block.blocks)):
            yield Section(block.title, inner)
