"""The report on frames or files, with no database."""

from collections.abc import Mapping, Sequence
from typing import Any

from kappadesk import assessing
from kappadesk.analysis.criteria import CriteriaReport
from kappadesk.analysis.report import Report, plain
from kappadesk.domain import messages
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.policy import Policy
from kappadesk.domain.refusal import Refusal
from kappadesk.files import cells, read
from kappadesk.files.errors import listing
from kappadesk.python import arguments, frames
from kappadesk.python.shown import Shown
from kappadesk.render import About, render


class _Made(Shown):
    _about: About
    # What the readers skipped or assumed.
    reading_notes: list[str]

    def __init__(self, report: Report | CriteriaReport, about: About, notes: list[str], library: str | None) -> None:
        vars(self).update(vars(report), _about=about, reading_notes=notes, _library=library)
        vars(self).update(_language=messages.language())

    def to_html(self) -> str:
        return self.render("html")

    def render(self, format: str = "text", *, brief: bool = False) -> str:
        """The report as "text", "markdown", "json" or "html". The first two have a `brief` form."""
        assert isinstance(self, Report | CriteriaReport)
        with messages.speaking(self._language):
            return render(self, format, self._about, brief=brief)

    def _worded(self) -> dict[str, dict[str, Any]]:
        each = self.criteria if isinstance(self, CriteriaReport) else {"": self}
        return {name: plain(report) for name, report in each.items()}

    def _lines(self) -> list[tuple[str, str]]:
        return [*super()._lines(), *(("", note) for note in self.reading_notes)]


class MadeReport(_Made, Report):
    to_dict = Report.to_dict


class MadeReports(_Made, CriteriaReport):
    to_dict = CriteriaReport.to_dict

    def __init__(self, report: CriteriaReport, about: About, notes: list[str], library: str | None) -> None:
        each: dict[str, Report] = {
            name: MadeReport(own, About(f"{about.title}: {name}"), [], library) for name, own in report.criteria.items()
        }
        super().__init__(CriteriaReport(each), about, notes, library)


def report(
    source: Any,
    judge: str | Sequence[str] | None,
    compare: Sequence[Any] | None,
    success: Any,
    batch: Any,
    seed: int | None,
    policy: Policy | Mapping[str, Any] | None,
    reading: dict[str, Any],
) -> MadeReport | MadeReports:
    options, files = arguments.Reading.of(reading).options(), frames.files_of(source)
    if compare is not None and (isinstance(compare, str) or len(compare) != 2):
        raise Refusal("bad_argument", _("`compare` names two systems, A then B."))
    if seed is not None and (type(seed := frames.plain(seed)) is not int or seed < 0):
        raise Refusal("bad_argument", _("`seed` is a whole number from 0."))
    judges = [judge] if isinstance(judge, str) else list(judge or ())
    policy = Policy(**policy) if isinstance(policy, Mapping) else policy
    systems = list(map(_spelt, compare or ())) or None
    try:
        dataset = read(files, options, need_labels=True)
        made = assessing.reports(dataset, judges, systems, _spelt(success) or None, _spelt(batch) or None, seed, policy)
    except Refusal as refusal:
        refusal.args = (arguments.in_python(refusal, arguments.hints(refusal)),)
        # The readers' own calls would only bury the sentence.
        raise refusal.with_traceback(None) from None
    notes = [arguments.in_python(note, arguments.hints(note)) for note in dataset.notes]
    if dataset.hidden:
        sentence = _("These columns may hold answers, and were not read as labels: {columns}.")
        choices = [("human_column", "HEADER"), ("judge_column", "HEADER")]
        notes.append(arguments.in_python(sentence.format(columns=listing(dataset.hidden)), choices))
    about, library = About(", ".join(file.name for file in files)), frames.library_of(source)
    if isinstance(made, CriteriaReport):
        return MadeReports(made, about, notes, library)
    return MadeReport(made, about, notes, library)


def _spelt(value: Any) -> str:
    return cells.text(frames.plain(value))
