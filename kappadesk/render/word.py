"""A Paper as a Word document, with real headings and tables, so that it can be edited and taken into another."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Pt, RGBColor
from docx.text.paragraph import Paragraph

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.text import one_line, visible
from kappadesk.domain.wording import paragraph as sentences
from kappadesk.render import page, pictures
from kappadesk.render.blocks import Block, Cell, Chart, Item, Items, Listing, Section, Text
from kappadesk.render.lines import width
from kappadesk.render.paper import Paper
from kappadesk.render.word_styles import INK, LINE, MUTED, TONES, WIDTH, add, blank

_SIGNS = {"good": "✓", "neutral": "✓", "bad": "✕", "plain": "–"}
# A heatmap's hues, and how much of one each shade has. They are those of report.css.
_HUES = {"same": (31, 90, 138), "other": (190, 74, 26)}
_SHADES = (0.08, 0.16, 0.26, 0.36, 0.46, 0.55)
# A table of at most this many rows stays on one page.
_SHORT = 14
_FIGURES_A_ROW = 4


def write_paper(paper: Paper) -> bytes:
    writer = _Word(paper)
    for text, style in ((paper.kind, "Kind"), (paper.title, "Title"), (paper.subtitle, "Subtitle")):
        writer.paragraph(text, style)
    writer.blocks(paper.sections, 1)
    writer.document.save(file := BytesIO())
    return file.getvalue()


class _Word:
    def __init__(self, paper: Paper) -> None:
        self.document = blank(one_line(paper.title), one_line(paper.footer), page.words()["language"])
        # python-docx would search all the styles for each paragraph.
        self._style_ids = {style.name: style.style_id for style in self.document.styles}

    def blocks(self, blocks: Sequence[Block], level: int) -> None:
        for block in blocks:
            match block:
                case Section():
                    self.paragraph(one_line(block.title), f"Heading {min(level, 4)}")
                    self.blocks(block.blocks, level + 1)
                case Text(kind="verbatim"):
                    self._verbatim(block.text)
                case Text() if block.style in TONES:
                    self._callout(Item(block.text, tone=block.style))
                case Text():
                    self.paragraph(block.text, block.style.title() or "Normal")
                case Items():
                    self._items(block)
                case Chart():
                    self.paragraph(sentences(block.table.caption, page.words()["level_line"]), "Caption")
                    described = "; ".join(" ".join(cell.text for cell in row.cells) for row in block.table.rows)
                    _picture(self.paragraph(""), pictures.curve(block.curve), pictures.CURVE[0], described)
                case Listing():
                    self._listing(block)

    def paragraph(self, text: str, style: str = "Normal") -> Paragraph:
        made = self._styled(self.document.add_paragraph(), style)
        _run(made, text)
        return made

    def _styled(self, paragraph: Paragraph, style: str) -> Paragraph:
        paragraph._p.style = self._style_ids[style]
        return paragraph

    def _items(self, block: Items) -> None:
        items = block.items
        if block.kind == "verdicts":
            for item in items:
                self._callout(item)
        elif block.kind == "checks":
            rows = self._grid([20, 256, WIDTH - 276], len(items))
            for item, (sign, rule, found) in zip(items, rows, strict=True):
                _run(sign.paragraphs[0], _SIGNS[item.tone or "plain"], TONES[item.tone or "plain"][0], bold=True)
                _run(rule.paragraphs[0], item.title, bold=item.tone == "bad")
                _run(found.paragraphs[0], item.text or item.mark, INK if item.tone == "bad" else MUTED)
        elif block.kind == "facts":
            for item, (name, text) in zip(items, self._grid([130, WIDTH - 130], len(items), whole=False), strict=True):
                _run(name.paragraphs[0], item.title, MUTED)
                _run(text.paragraphs[0], item.text)
        elif block.kind == "figures":
            rows = self._grid([WIDTH / _FIGURES_A_ROW] * _FIGURES_A_ROW, -(-len(items) // _FIGURES_A_ROW), rules=())
            for item, cell in zip(items, (cell for row in rows for cell in row), strict=False):
                _run(cell.paragraphs[0], f"{item.title}\n", MUTED, size=8)
                _run(cell.paragraphs[0], item.text, bold=True, size=10)
        else:
            for item in items:
                line = self.paragraph("", "List Bullet")
                if lead := " · ".join(filter(None, (item.title, item.mark))):
                    _run(line, f"{lead}\u2002", TONES[item.tone][0] if item.tone else INK, bold=True)
                _run(line, item.text)

    def _callout(self, item: Item) -> None:
        colour, wash = TONES[item.tone or "plain"]
        ((cell,),) = self._grid([WIDTH], 1, rules=(("left", 24, colour),), padding=(7, 10))
        _shade(cell, wash)
        line = cell.paragraphs[0]
        if item.mark:
            _run(line, f"{item.mark[0].upper()}{item.mark[1:]}\n", colour, bold=True, size=13)
        if item.title:
            _run(line, f"{item.title}\n", bold=True, size=10)
        _run(line, item.text, size=10)

    def _verbatim(self, text: str) -> None:
        ((cell,),) = self._grid([WIDTH], 1, rules=(), padding=(6, 8), whole=False)
        _shade(cell, "F4F4F0")
        _run(self._styled(cell.paragraphs[0], "Verbatim"), text)

    def _listing(self, table: Listing) -> None:
        if caption := sentences(table.caption, _key(table)):
            self.paragraph(caption, "Caption")
        heat = table.kind == "heatmap"
        widths = _widths(table, WIDTH - (pictures.STRIP[0] + 8 if table.axis else 0))
        rules = (("insideH", 12, "FFFFFF"), ("insideV", 12, "FFFFFF")) if heat else () if table.axis else None
        head, *body = self._grid(
            [*widths, *([pictures.STRIP[0] + 8] if table.axis else [])],
            len(table.rows) + 1,
            rules,
            (0, 4) if table.axis else (3, 4),
            headed=True,
        )
        size = 7.5 if len(table.columns) > 8 else None
        for place, column in enumerate(table.columns):
            self._cell(head[place], Cell(column.title, column.aside), column.numeric, heat, size)
            self._styled(head[place].paragraphs[0], "Cell Heading")
        for row, cells in zip(table.rows, body, strict=True):
            grouping = len(row.cells) < len(table.columns)
            if grouping:
                cells[0].merge(cells[len(table.columns) - 1])
            for column, given, cell in zip(table.columns, row.cells, cells, strict=False):
                self._cell(cell, given, column.numeric, heat, size, bold=grouping)
            if table.axis:
                _picture(cells[-1].paragraphs[0], pictures.strip(table.axis, row.strip), pictures.STRIP[0], "")
        if table.axis:
            _picture(head[-1].paragraphs[0], pictures.scale(table.axis), pictures.STRIP[0], "")

    def _cell(self, cell: Any, given: Cell, numeric: bool, heat: bool, size: float | None, bold: bool = False) -> None:
        line = cell.paragraphs[0]
        if numeric:
            line.alignment = WD_ALIGN_PARAGRAPH.CENTER if heat else WD_ALIGN_PARAGRAPH.RIGHT
        hue, _space, shade = given.tone.partition(" shade")
        if shade:
            _shade(cell, "".join(f"{round(255 - (255 - part) * _SHADES[int(shade)]):02X}" for part in _HUES[hue]))
        colour = TONES[given.tone][0] if given.tone in TONES else None
        _run(line, given.text, colour, bold=bold or bool(given.tone and hue != "other"), size=size)
        if given.aside:
            # An interval is never broken across lines.
            aside = given.aside.replace(" ", "\xa0") if given.aside[0] == "[" else given.aside
            _run(line, f"\n{aside}" if heat else f" {aside}", INK if shade else MUTED, size=size or 8)
        add(cell._tc.get_or_add_tcPr(), "vAlign", val="center")

    def _grid(
        self,
        widths: Sequence[float],
        height: int,
        rules: Sequence[tuple[str, int, str]] | None = None,
        padding: tuple[int, int] = (3, 4),
        *,
        headed: bool = False,
        whole: bool = True,
    ) -> list[tuple[Any, ...]]:
        """The rows of a new table. A rule is a side, eighths of a point and a colour. A `whole` row never splits."""
        table = self.document.add_table(height, len(widths))
        form = table._tbl.tblPr
        form.clear()
        add(form, "tblW", w=round(20 * sum(widths)), type="dxa")
        borders = add(form, "tblBorders")
        for side, weight, colour in (("bottom", 4, LINE), ("insideH", 4, LINE)) if rules is None else rules:
            add(borders, side, val="single", sz=weight, color=colour)
        add(form, "tblLayout", type="fixed")
        margins = add(form, "tblCellMar")
        for side, points in zip(("top", "left", "bottom", "right"), padding * 2, strict=True):
            add(margins, side, w=20 * points, type="dxa")
        for column, points in zip(table.columns, map(Pt, widths), strict=True):
            column.width = points
        rows = []
        for place, row in enumerate(table.rows):
            if whole:
                add(row._tr.get_or_add_trPr(), "cantSplit")
            if headed and not place:
                add(row._tr.get_or_add_trPr(), "tblHeader")
            rows.append(cells := row.cells)
            for cell, points in zip(cells, map(Pt, widths), strict=True):
                cell.width = points
                line = self._styled(cell.paragraphs[0], "Cell")
                if whole and place < height - 1 and (height <= _SHORT or not place):
                    line.paragraph_format.keep_with_next = True
        # Word joins two tables that touch.
        self.paragraph("", "Gap")
        return rows


def _run(
    line: Paragraph, text: str, colour: str | None = None, *, bold: bool = False, size: float | None = None
) -> None:
    if not text:
        return
    font = line.add_run(visible(text).replace("\r\n", "\n")).font
    if bold:
        font.bold = True
    if colour:
        font.color.rgb = RGBColor.from_string(colour)
    if size:
        font.size = Pt(size)


def _shade(cell: Any, colour: str) -> None:
    add(cell._tc.get_or_add_tcPr(), "shd", val="clear", color="auto", fill=colour)


def _picture(line: Paragraph, png: BytesIO, points: int, described: str) -> None:
    line.paragraph_format.line_spacing = 1
    drawing = line.add_run().add_picture(png, Pt(points))._inline
    drawing.docPr.set("descr", visible(described))
    # Left unsaid, LibreOffice sets a picture apart by 9 points, which pushes it out of its cell.
    drawing.attrib.update({"distL": "0", "distR": "0"})


def _key(table: Listing) -> str:
    if table.axis is None:
        return ""
    return sentences(
        _("The solid line is the policy’s {threshold:g}.").format(threshold=table.axis.threshold),
        "" if table.axis.ceiling is None else _("The dashed line is the human ceiling, α."),
        _("A tick marks the safe lower bound.") if any(row.strip and row.strip.safe for row in table.rows) else "",
    )


def _widths(table: Listing, room: float) -> list[float]:
    """Each column gets its longest word, within reason. What is left goes to those whose text would still wrap."""
    full = [row.cells for row in table.rows if len(row.cells) == len(table.columns)]
    least, most = [], []
    for place, column in enumerate(table.columns):
        cells = [Cell(column.title, column.aside), *(cells[place] for cells in full)]
        words = [word for cell in cells for word in (*cell.text.split(), *([cell.aside] if column.numeric else ()))]
        least.append(10 + 5.4 * min(11, max(map(width, words), default=0)))
        most.append(max(least[-1], 12 + 4.9 * max(width(cell.text) + width(cell.aside) for cell in cells)))
    if table.kind == "heatmap":
        first = min(most[0], room / 4)
        even = min(76, (room - first) / len(most[1:]))
        # A long label takes its room from the others, so that it is not broken within a word.
        wanted = [max(even, 10 + 4.9 * max(map(width, each.title.split()), default=0)) for each in table.columns[1:]]
        spare = [each for each in wanted if each == even]
        short = max(0, sum(wanted) - (room - first)) / max(1, len(spare))
        if not spare or even - short < 36:
            return [first, *[even] * len(wanted)]
        return [first, *(each - short if each == even else each for each in wanted)]
    if sum(most) <= room:
        return [each * room / sum(most) for each in most]
    if sum(least) >= room:
        return [each * room / sum(least) for each in least]
    share = (room - sum(least)) / (sum(most) - sum(least))
    return [low + share * (high - low) for low, high in zip(least, most, strict=True)]
