"""The HTML of what a report repeats by the thousand, where a template's loop would be most of the page's cost."""

from functools import lru_cache
from html import escape

from kappadesk.render.charts import Axis, Strip

_DIGIT_SPACE = "\u2007"


def strip(axis: Axis, drawn: Strip | None) -> str:
    """One row of an interval plot: the axis's upright lines, and the estimate if there is one."""
    marks = _grid(axis)
    if drawn:
        at = drawn.places
        bound = ""
        if safe := at.get("safe"):
            bound = (
                f'<line class="reach" x1="{safe}" x2="{at["low"]}" y1="50%" y2="50%"/>'
                f'<line class="bound" x1="{safe}" x2="{safe}" y1="28%" y2="72%"/>'
            )
        marks += (
            f'<g class="{"gated" if safe else "other"}">{bound}'
            f'<line class="interval" x1="{at["low"]}" x2="{at["high"]}" y1="50%" y2="50%"/>'
            f'<circle cx="{at["value"]}" cy="50%" r="4"/></g>'
        )
    return f'<svg aria-hidden="true">{marks}</svg>'


@lru_cache(16)
def _grid(axis: Axis) -> str:
    return "".join(f'<line class="{style}" x1="{place}" x2="{place}" y2="100%"/>' for place, style in axis.lines)


def heatmap_cell(text: str, aside: str, href: str, shade: str) -> str:
    """One with a count and no shade is a row's total."""
    if not (text or shade):
        return "<td></td>"
    inner = escape(text) + (f" <small>{escape(aside)}</small>" if aside else "")
    if href:
        inner = f'<a href="{escape(href)}">{inner}</a>'
    return f'<td class="{escape(shade or "total")}">{inner}</td>'


def table_cell(
    text: str, aside: str, href: str, tone: str, *, heads_row: bool, numeric: bool, pad: int, title: str = ""
) -> str:
    """`pad` is how many spaces, each as wide as a digit, follow the aside. A phone shows `title` before the cell."""
    inner, badge = escape(text), f' class="badge {escape(tone)}"' if tone else ""
    if href:
        inner = f'<a href="{escape(href)}"{badge}>{inner}</a>'
    elif tone:
        inner = f"<span{badge}>{inner}</span>"
    if aside:
        padding = f"<span>{_DIGIT_SPACE * pad}</span>" if pad > 0 else ""
        inner += f" <small>{escape(aside)}{padding}</small>"
    tag, style = "th" if heads_row else "td", ' class="num"' if numeric else ""
    style += f' data-title="{escape(title)}"' if title and not heads_row else ""
    return f"<{tag}{style}>{inner}</{tag}>"
