"""An empty Word document with its page, its styles and its footer, and the markup that python-docx has no words for."""

from datetime import UTC, datetime
from typing import Any

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_TAB_ALIGNMENT
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

# The width of the text, in points.
WIDTH = 476
INK, MUTED, LINE, ACCENT = "1B1F24", "585F68", "DCDCD5", "1F5A8A"
# For each tone, its colour and its wash. They are those of app.css and paper.css.
TONES = {
    "good": ("1A6638", "E4F2E8"),
    "bad": ("A4281C", "FBE9E6"),
    "wait": ("775200", "FAF0D7"),
    "neutral": (INK, "EFEFEA"),
    "plain": (MUTED, "EFEFEA"),
}
# Word has these on Windows and on macOS, and other programs know what to put in their place.
_SANS, _MONO, _CHINESE = "Arial", "Courier New", "Microsoft YaHei"
# Size, colour, boldness, and the space before and after, in points.
_STYLES = {
    "Normal": (10, INK, False, 0, 6),
    "Kind": (10, ACCENT, True, 0, 4),
    "Title": (24, INK, True, 0, 4),
    "Subtitle": (9.5, MUTED, False, 0, 4),
    "Heading 1": (15, ACCENT, True, 20, 8),
    "Heading 2": (12, INK, True, 14, 5),
    "Heading 3": (10.5, INK, True, 12, 4),
    "Heading 4": (10, MUTED, True, 10, 3),
    "List Bullet": (10, INK, False, 0, 4),
    "Lead": (11.5, INK, True, 2, 6),
    "Quiet": (8.5, MUTED, False, 2, 6),
    "Caption": (8.5, MUTED, False, 6, 3),
    "Verbatim": (8.5, INK, False, 0, 0),
    "Cell": (9, INK, False, 0, 0),
    "Cell Heading": (8.5, MUTED, True, 0, 0),
    "Gap": (4, INK, False, 0, 3),
    "Footer": (8, MUTED, False, 0, 0),
}


def add(parent: Any, tag: str, **attributes: object) -> Any:
    """A new last child, in Word's own namespace."""
    parent.append(child := OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(value) for name, value in attributes.items()}))
    return child


def blank(title: str, footer: str, language: str) -> Document:
    document = docx.Document()
    about = document.core_properties
    # python-docx refuses a longer property.
    about.title, about.language, about.comments = title[:255], language, ""
    about.author = about.last_modified_by = "Kappadesk"
    about.created = about.modified = datetime.now(UTC)
    for name, look in _STYLES.items():
        _set_style(document, name, *look)
    for each in document.styles.element.xpath("w:docDefaults//w:lang"):
        each.set(qn("w:eastAsia"), "zh-CN")
    # The template is of Word 2010, which would open it in compatibility mode.
    for each in document.settings.element.xpath("w:compat/w:compatSetting[@w:name='compatibilityMode']"):
        each.set(qn("w:val"), "15")
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Pt((Mm(210).pt - WIDTH) / 2)
    page.top_margin, page.bottom_margin, page.footer_distance = Mm(20), Mm(22), Mm(11)
    document.styles["Footer"].paragraph_format.tab_stops.add_tab_stop(Pt(WIDTH), WD_TAB_ALIGNMENT.RIGHT)
    line = page.footer.paragraphs[0]
    for before, field in ((f"{footer}\t", "PAGE"), (" / ", "NUMPAGES")):
        line.add_run(before)
        add(add(add(line._p, "fldSimple", instr=field), "r"), "t").text = "1"
    return document


def _set_style(document: Document, name: str, size: float, colour: str, bold: bool, before: int, after: int) -> None:
    styles = document.styles
    style: Any = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    # The template's own look names fonts and colours by a theme, which would win over ours.
    for own in style.element.xpath(
        "w:rPr | w:pPr/w:pBdr | w:pPr/w:tabs | w:pPr/w:contextualSpacing | w:pPr/w:numPr[not(w:numId)]"
    ):
        own.getparent().remove(own)
    font, form = style.font, style.paragraph_format
    font.name, font.size, font.bold = _MONO if name == "Verbatim" else _SANS, Pt(size), bold
    font.color.rgb = RGBColor.from_string(colour)
    style.element.rPr.rFonts.set(qn("w:eastAsia"), _CHINESE)
    form.space_before, form.space_after, form.line_spacing = Pt(before), Pt(after), 1.12
    form.keep_with_next, form.widow_control = name.startswith("Heading") or name == "Caption", True
