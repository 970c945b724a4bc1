"""What every report can do in Python, whether it was made here or fetched: show itself, and give its tables."""

from functools import cached_property
from html import escape
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import speaking
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line
from kappadesk.python import frames, tables

_COLOURS = {"trustworthy": "#2e9e5b", "recalibrate": "#d9483b", "gated": "#d69e1e"}
# MathJax would set whatever stands between two dollar signs.
_VIEW = (
    '<div class="tex2jax_ignore mathjax_ignore" style="max-width:78rem;overflow-wrap:anywhere">{lines}'
    '<details><summary style="cursor:pointer;display:list-item;margin:.6em 0">{more}</summary>'
    '<iframe sandbox title="{more}" srcdoc="{page}" style="box-sizing:border-box;width:100%;height:42rem;'
    'resize:vertical;border:1px solid #8886;border-radius:6px"></iframe></details></div>'
)
_LINE = '<p style="margin:.4em 0;padding:.15em .7em;border-left:4px solid {colour}">{text}</p>'


class Shown:
    _library: str | None = None
    _language: str | None = None

    def to_dict(self) -> dict[str, Any]:
        raise NotImplementedError

    def to_html(self) -> str:
        """The whole report as one file that loads nothing."""
        raise NotImplementedError

    def table(self, name: str = "verdicts", *, frames: str | None = None) -> Any:
        """One of `verdicts`, `checks`, `classes`, `confusion`, `typologies`, `rates`, `batches`, `pairs` and
        `comparison`, as a frame of "pandas" or "polars". With several criteria, the first column names each row's.
        """
        if name not in tables.TABLES:
            sentence = _("There is no table “{name}”. The tables are {known}.")
            raise Refusal("no_such_table", sentence, name=name, known=", ".join(tables.TABLES))
        return self._table(name, frames or self._library)

    def _table(self, name: str, library: str | None) -> Any:
        rows_of, header = tables.TABLES[name]
        if "" in self._reports:
            return frames.frame_of(rows_of(self._reports[""]), library, header)
        rows = [{"criterion": criterion, **row} for criterion, own in self._reports.items() for row in rows_of(own)]
        return frames.frame_of(rows, library, ("criterion", *header))

    @cached_property
    def _reports(self) -> dict[str, dict[str, Any]]:
        return tables.by_criterion(self.to_dict())

    def _worded(self) -> dict[str, dict[str, Any]]:
        """`_reports`, with sentences in the reader's language where they can be made here."""
        return self._reports

    def _lines(self) -> list[tuple[str, str]]:
        """The sentences that a reader must not miss, each after the verdict whose colour it takes."""
        lines = []
        for criterion, report in self._worded().items():
            own = [(judge["verdict"], judge["headline"]) for judge in report["judges"].values()]
            own = own or [("gated", _("No judge has labels yet."))]
            own += [("", report["comparison"]["text"])] if report["comparison"] else []
            own += [("", note["text"]) for note in report["notes"] if note["level"] == "warning"]
            own += [("", _("Some of these labels are simulated."))] * report["simulated"]
            lines += [(verdict, one_line(f"{criterion}: {text}" if criterion else text)) for verdict, text in own]
        return lines

    def __repr__(self) -> str:
        with speaking(self._language):
            return "\n".join(text for _verdict, text in self._lines())

    def _repr_html_(self) -> str:
        """The report's own page stands in a frame without scripts, so that no style passes in or out."""
        with speaking(self._language):
            said, more = self._lines(), _("The whole report")
        lines = (_LINE.format(colour=_COLOURS.get(tone, "#8886"), text=escape(text)) for tone, text in said)
        # Without a base of its own, a link to a section would load the notebook into the frame.
        page = self.to_html().replace("<head>", '<head><base href="about:srcdoc">', 1)
        return _VIEW.format(lines="".join(lines), more=escape(more), page=escape(page))
