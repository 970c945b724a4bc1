"""Starting and cancelling a search, and accepting or discarding what it found. These only write rows."""

from typing import NamedTuple

from django.db.models import Max
from django.utils.translation import gettext as _

from calibration import amounts, costs, diffs, runs, versions
from calibration.costs import Estimate
from calibration.models import IMPORTED, Judge, State, Version
from calibration.providers import PROVIDERS
from calibration.providers.function import FUNCTION
from kappadesk.domain.refusal import Refusal
from labeling import differences, locking, log
from reports.models import Suggestion
from reports.suggesting import calls, candidates, material, quotations, writer
from reports.tuning import holdout

CAP, TOKEN_CAP = 5, 5_000_000
ROUNDS, MOST_ROUNDS = 8, 50
FEWEST_CASES = 10


class Outlook(NamedTuple):
    # How many tuning cases the search would spend.
    price: int
    # For running one prompt on all the cases that the search reads.
    estimate: Estimate


def check(base: Version) -> None:
    """Raise Refusal unless this is a version for which a prompt can be suggested."""
    if base.provider == IMPORTED:
        raise Refusal("imported", _("No prompt can be suggested: these labels were uploaded, so none could be tried."))
    if base.provider == FUNCTION:
        raise Refusal("no_prompt", _("No prompt can be suggested: a Python function keeps its prompt in your code."))
    if not PROVIDERS[base.provider].prompted:
        sentence = _("No prompt can be suggested: Kappadesk sends this judge the case alone, with no prompt.")
        raise Refusal("no_prompt", sentence)
    runs.check(base)
    project = base.judge.project
    examples = set(project.cases.filter(name__in=dict(base.examples)).values_list("pk", flat=True))
    if examples and not examples <= holdout.split(project).tuning:
        sentence = _(
            "No prompt can be suggested: a worked example of version {number} is a holdout case, and a search reads "
            "none. Make a version without it."
        )
        raise Refusal("holdout_example", sentence, number=base.number)


def obstacle(base: Version) -> str:
    """What `check` would say; empty if nothing."""
    try:
        check(base)
    except Refusal as refusal:
        return str(refusal)
    return ""


def outlook(base: Version) -> Outlook:
    """It records nothing. Raises Refusal if a search would have nothing to learn from."""
    check(base)
    project, cases = base.judge.project, material.gather(base, spent_only=False).cases
    if len(cases) < FEWEST_CASES or len({case.reference for case in cases}) < 2:
        sentence = _("A search needs {least} labelled tuning cases, of at least two labels. Label more cases first.")
        raise Refusal("too_few_to_search", sentence, least=FEWEST_CASES)
    mistakes = [case for case in cases if not case.answer or case.answer.label != case.reference]
    if not mistakes:
        sentence = _("Version {number} agrees with people on every tuning case, so there is nothing to learn from.")
        raise Refusal("no_mistakes", sentence, number=base.number)
    if not any(case.closed for case in mistakes):
        sentence = _(
            "Its mistakes are all on cases that still want a label, and a prompt could give their answers away. "
            "Have those labelled first, or lower the overlap in the settings."
        )
        raise Refusal("mistakes_open", sentence)
    sample = project.cases_among([case.pk for case in cases[: costs.SAMPLE]])
    return Outlook(holdout.tuning_price(project), costs.estimate(base, sample, len(cases)))


def start(
    base: Version,
    actor: str,
    provider: str,
    model: str,
    *,
    cap: float | None = None,
    token_cap: int | None = None,
    rounds: int | None = None,
    agreed: int | None = None,
) -> Suggestion:
    """A new search, or the one that is under way for this judge. It spends the labelled tuning cases.

    `agreed` is how many the person was told that it would spend.
    """
    judge = base.judge
    outlook(base)
    runs.check_caps(cap, token_cap)
    wanted = Suggestion(judge=judge, base=base, provider=provider, model=model.strip(), author=actor)
    wanted.cap, wanted.token_cap, wanted.most_rounds = cap or CAP, token_cap or TOKEN_CAP, rounds or ROUNDS
    _check_writer(wanted)
    _check_quotations(base)
    with locking.turn(judge.project) as project:
        if running := judge.suggestions.filter(state=State.RUNNING).first():
            return running
        if agreed is not None and holdout.tuning_price(project) > agreed:
            raise Refusal("price_rose", _("More cases are labelled now, so the search would spend more. Start again."))
        holdout.open_tuning(project, actor)
        wanted.number = judge.suggestions.aggregate(last=Max("number", default=0))["last"] + 1
        wanted.save()
        _record(wanted, actor, "search_started", provider=provider, model=wanted.model)
    return wanted


def cancel(suggestion: Suggestion, actor: str) -> None:
    """The best prompt so far is kept."""
    with locking.turn(suggestion.judge.project):
        if Suggestion.objects.filter(pk=suggestion.pk, state=State.RUNNING).update(state=State.CANCELLED, reason={}):
            _record(suggestion, actor, "search_cancelled")
    suggestion.refresh_from_db()


def accept(suggestion: Suggestion, actor: str) -> Version:
    """Its prompt as the judge's next version, a draft. Asked again, it gives the same version."""
    with locking.turn(suggestion.judge.project):
        _check_ended(suggestion)
        if not suggestion.accepted_as:
            settings = candidates.settings_with(suggestion.base, suggestion.text)
            suggestion.accepted_as = versions.new_version(suggestion.judge, actor, base=suggestion.base, **settings)
            suggestion.discarded = False
            suggestion.save(update_fields=["accepted_as", "discarded"])
            made = {"made": suggestion.accepted_as.number, "model": suggestion.model}
            _record(suggestion, actor, "suggestion_accepted", **made)
    return suggestion.accepted_as


def discard(suggestion: Suggestion, actor: str) -> None:
    """It is no longer offered, and can still be accepted from its page."""
    with locking.turn(suggestion.judge.project):
        _check_ended(suggestion)
        if suggestion.accepted_as:
            sentence = _("It has been accepted as version {number}. Keep an earlier version to set that aside.")
            raise Refusal("accepted", sentence, number=suggestion.accepted_as.number)
        if Suggestion.objects.filter(pk=suggestion.pk, discarded=False).update(discarded=True):
            _record(suggestion, actor, "suggestion_discarded")


def diff(suggestion: Suggestion) -> diffs.Diff:
    return diffs.Diff([], differences.between(candidates.text_of(suggestion.base), suggestion.text))


def pending(judge: Judge) -> Suggestion | None:
    """The judge's latest suggestion, if it is under way or waits for a decision."""
    latest = judge.suggestions.order_by("number").last()
    return latest if latest and (latest.running or latest.undecided) else None


def _check_writer(wanted: Suggestion) -> None:
    if wanted.provider not in PROVIDERS or not PROVIDERS[wanted.provider].prompted:
        known = ", ".join(name for name, each in PROVIDERS.items() if each.prompted)
        raise Refusal("no_such_provider", _("Choose a provider: {known}."), known=known)
    versions.checked_model(wanted.provider, wanted.model)
    PROVIDERS[wanted.provider].check_environment()
    base = wanted.base
    brief = writer.asking(base).text(writer.brief(base, candidates.text_of(base), []))
    least = calls.at_most(writer.version_for(base, wanted.provider, wanted.model), costs.tokens_in(brief)).each
    if least.cost > wanted.cap:
        sentence = _("One call to {model} could cost {cost}, which is over the cap.")
        raise Refusal("cap", sentence, model=wanted.model, cost=amounts.dollars(least.cost))
    if least.tokens > wanted.token_cap:
        sentence = _("One call to {model} could use {tokens:,} tokens, which is over the token cap.")
        raise Refusal("token_cap", sentence, model=wanted.model, tokens=least.tokens)


def _check_quotations(base: Version) -> None:
    """The writer is sent the rubric and the prompt, and people do paste cases into both."""
    rubric = versions.default_prompt(base.judge.criterion)
    if found := quotations.of_holdout(base.judge.project, {rubric, base.prompt, base.system}):
        sentence = _(
            "The rubric or the prompt quotes the holdout case “{case}”, and a search reads none. Put the point in "
            "other words."
        )
        raise Refusal("holdout_quoted", sentence, case=min(found.values()))


def _check_ended(suggestion: Suggestion) -> None:
    suggestion.refresh_from_db()
    if suggestion.running:
        raise Refusal("under_way", _("The search is under way. Wait for it, or cancel it."))
    if not suggestion.text:
        raise Refusal("nothing_found", _("This search found no better prompt."))


def _record(suggestion: Suggestion, actor: str, action: str, **values: object) -> None:
    judge = suggestion.judge
    about = {"number": suggestion.number, "version": suggestion.base.number}
    log.record(judge.project, actor, action, **judge.in_log, **about, **values)
