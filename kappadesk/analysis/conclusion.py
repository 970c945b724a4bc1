"""The result of comparing two systems, and its conclusion in words."""

from typing import Any, ClassVar, Literal

from kappadesk.analysis.budget import rounded
from kappadesk.analysis.budget_wording import MAX_LABELS_ADVISED
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.record import record
from kappadesk.domain.wording import decimal, interval, paragraph, points
from kappadesk.stats.paired import Corrected
from kappadesk.stats.results import Interval

Conclusion = Literal["significant", "not_significant", "unconfirmed", "withheld"]


@record
class Comparison:
    """A/B: `delta` is system b's success rate less system a's, over the `n` tasks that both were scored on."""

    WORDED: ClassVar = ("text",)

    a: str
    b: str
    # A judge's name, "human" or "truth".
    scored_by: str
    success: str
    n: int
    clusters: int
    rate_a: float
    rate_b: float
    delta: float
    ci95: Interval
    # Tasks on which b did better, worse and the same.
    wins: int
    losses: int
    ties: int
    p_exact: float
    # For 80% power; None when delta is 0.
    tasks_needed: int | None
    # What people's labels make of a trustworthy judge's scores; None until each system has enough.
    corrected: Corrected | None
    conclusion: Conclusion
    # A code for why, and the values that its sentence names.
    ground: str
    values: dict[str, Any]
    # While it is unconfirmed, how many more cases people should label: in all, and by batch.
    labels_needed: int | None
    wanted: dict[str, int]
    self_evaluation: bool
    # Tasks left out because one side has no score.
    unpaired: int
    # Where the tasks grow in number: the interval that holds at every look, and decides. `ci95` is for one look.
    safe_ci95: Interval | None = None

    @property
    def text(self) -> str:
        """The conclusion in words."""
        return _in_words(self)


def _in_words(result: Comparison) -> str:
    if result.conclusion == "withheld":
        return _withheld(result).format(judge=result.scored_by, **result.values)
    corrected = result.corrected
    delta = result.delta if corrected is None else corrected.delta
    if result.conclusion == "unconfirmed":
        sentences = [_unconfirmed(result), _more_labels(result)]
    elif result.ground == "not_borne_out":
        sentences = [
            _("People’s labels show no significant difference between {b} and {a} in “{success}”: {figures}."),
            _("They do not bear out the {scored} points that {judge} gives."),
        ]
    elif abs(delta) < 1e-12:
        sentences = [_("{b} and {a} get “{success}” equally often: {figures}.")]
    elif result.conclusion == "significant":
        sentences = [
            _("{b} is significantly better than {a}, with “{success}” as success: {figures}.")
            if delta > 0
            else _("{b} is significantly worse than {a}, with “{success}” as success: {figures}.")
        ]
    else:
        sentences = [
            _("{b} is directionally better, NOT significant, against {a}, with “{success}” as success: {figures}.")
            if delta > 0
            else _("{b} is directionally worse, NOT significant, against {a}, with “{success}” as success: {figures}."),
            _more_tasks(result),
        ]
    if unchecked := result.values.get("unchecked"):
        left_out = ngettext(
            "That does not speak for {unchecked:,} task in an unchecked batch.",
            "That does not speak for {unchecked:,} tasks in unchecked batches.",
            unchecked,
        )
        sentences.insert(1, left_out)
    return paragraph(*sentences).format(
        a=result.a,
        b=result.b,
        success=result.success,
        judge=result.scored_by,
        scored=points(result.delta),
        figures=_figures(result),
        needed=result.labels_needed,
        most=MAX_LABELS_ADVISED,
        clusters=result.clusters,
        **result.values,
    )


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else decimal(p, 3)


def _figures(result: Comparison) -> str:
    if corrected := result.corrected:
        tasks = result.values["tasks"]
        return ngettext(
            "a gap of {delta} points, corrected by people’s labels (95% interval {interval}, {tasks:,} task)",
            "a gap of {delta} points, corrected by people’s labels (95% interval {interval}, {tasks:,} tasks)",
            tasks,
        ).format(delta=points(corrected.delta), interval=interval(corrected.ci95, points), tasks=tasks)
    if result.safe_ci95:
        return ngettext(
            "a gap of {delta} points (95% interval {interval}, however often you look; {tasks:,} task)",
            "a gap of {delta} points (95% interval {interval}, however often you look; {tasks:,} tasks)",
            result.n,
        ).format(delta=points(result.delta), interval=interval(result.safe_ci95, points), tasks=result.n)
    return ngettext(
        "a gap of {delta} points (95% interval {interval}, p {p}, {tasks:,} task)",
        "a gap of {delta} points (95% interval {interval}, p {p}, {tasks:,} tasks)",
        result.n,
    ).format(
        delta=points(result.delta), interval=interval(result.ci95, points), p=p_value(result.p_exact), tasks=result.n
    )


def _withheld(result: Comparison) -> str:
    if result.ground == "self_evaluation":
        return _(
            "The conclusion is withheld: {judge} is one of the two systems, so this is self-evaluation. "
            "Score by another judge, or by people."
        )
    if result.ground == "judge_untrusted":
        return _("The conclusion is withheld: {judge} is not trustworthy. Certify it first, or score by people.")
    return ngettext(
        "The conclusion is withheld: {judge} gave no score to {neglected} on {more:,} task where it scored {favoured}, "
        "against {fewer:,} the other way round, and that could undo the difference. Run it on those, look at why its "
        "replies failed or were “unknown”, or score by people.",
        "The conclusion is withheld: {judge} gave no score to {neglected} on {more:,} tasks where it scored "
        "{favoured}, against {fewer:,} the other way round, and that could undo the difference. Run it on those, look "
        "at why its replies failed or were “unknown”, or score by people.",
        result.values["more"],
    )


def _unconfirmed(result: Comparison) -> str:
    if result.ground == "contradicted":
        return _(
            "People’s labels show a difference between {b} and {a} in “{success}” that {judge}’s {scored} points do "
            "not: {figures}. Do not go by the judge here: score by people."
        )
    if result.ground == "unresolved":
        return _(
            "{b} differs from {a}, with “{success}” as success: {figures}. But people left {open_b:,} of {b}’s cases "
            "and {open_a:,} of {a}’s without a label that counts, and those could undo the difference. Adjudicate "
            "them, or label them again."
        )
    if result.ground == "inconclusive":
        return _(
            "By {judge}, {b} differs from {a} by {scored} points, with “{success}” as success, but people’s labels "
            "cannot yet tell that from no difference: {figures}."
        )
    if min(result.values["labels_a"], result.values["labels_b"]) >= result.values["least"]:
        lacking = _("Too many of their tasks have a case in an unchecked batch.")
    else:
        lacking = _(
            "People have labelled {labels_a:,} of {a}’s cases and {labels_b:,} of {b}’s; "
            "it takes {least:,} of each to check."
        )
    found = _(
        "By {judge}, {b} differs from {a}, with “{success}” as success: {figures}. That may be the judge erring more "
        "on one of them."
    )
    return paragraph(found, lacking)


def _more_labels(result: Comparison) -> str:
    if result.labels_needed and result.labels_needed > MAX_LABELS_ADVISED:
        return _("It would take over {most:,} more labels to tell, so do not count on a difference.")
    if result.labels_needed:
        return ngettext(
            "About {needed:,} more label would tell.", "About {needed:,} more labels would tell.", result.labels_needed
        )
    return (
        "" if result.ground in ("contradicted", "unresolved") else _("None of their cases is left to label: add tasks.")
    )


def _more_tasks(result: Comparison) -> str:
    more = (result.tasks_needed or 0) - result.n
    if more > MAX_LABELS_ADVISED:
        return _("If so small a gap is real, it would take over {most:,} more tasks to show it.")
    if more > 0:
        return ngettext(
            "If the gap is real, about {more:,} more task would show it 4 times in 5.",
            "If the gap is real, about {more:,} more tasks would show it 4 times in 5.",
            more,
        ).format(more=rounded(more))
    if result.clusters < result.n:
        return ngettext(
            "The tasks lie in {clusters:,} cluster; more clusters would narrow the interval.",
            "The tasks lie in {clusters:,} clusters; more clusters would narrow the interval.",
            result.clusters,
        )
    return ""
