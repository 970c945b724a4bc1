"""The words for how a search goes and how it ended, which its page and its command share."""

from django.utils.translation import gettext as _

from calibration import amounts, notes
from calibration.providers import PROVIDERS, faults
from kappadesk.domain import wording
from reports.models import Suggestion
from reports.suggesting.suggestions import Outlook


def note(suggestion: Suggestion) -> str:
    """What the search waits for, or why it stopped. A run's own notes would speak of resuming it."""
    reason = suggestion.reason
    if not reason:
        return ""
    sentences = []
    if "cause" in reason:
        writer = reason["role"] == "writer"
        who = (
            _("The call to {model}, which writes the prompts, failed.") if writer else _("A call to the judge failed.")
        )
        sentences += [who.format(model=suggestion.model), faults.words(reason["cause"], reason["detail"])]
    if suggestion.running:
        return wording.paragraph(*sentences, _("The search is trying again.")) if sentences else notes.words(reason)
    sentence = {
        "cap": _("The next call could pass the cap of {cap}."),
        "token_cap": _("No price is known, and the next call could pass the cap of {tokens:,} tokens."),
        "all_rejected": _("{prompts} prompts in a row could not be run. A more capable model may do better."),
        "off_scale": _("The judge gives no label of the scale."),
        "worker_gone": _("The worker stopped in the middle of the search."),
        "retired": _("The judge was retired."),
        "cases_gone": _("The labels that the search was to read have been taken away."),
        "no_client": _("No connection could be set up ({error}). Check the proxy’s variables."),
        "own_fault": _("Kappadesk hit a fault of its own; its log has the details."),
    }.get(reason["code"], "")
    return wording.paragraph(*sentences, sentence.format(cap=amounts.dollars(suggestion.cap), **reason))


def rejections(suggestion: Suggestion) -> str:
    sentences = {
        "no_prompt": _("Replies that held no whole prompt: {count}."),
        "not_new": _("Prompts not run, as they were not new: {count}."),
        "unusable": _("Prompts not run, as they were too long: {count}."),
        "fields": _("Prompts not run, as they changed the fields that the judge reads: {count}."),
        "reading": _("Prompts not run, as they dropped what the reading rule looks for: {count}."),
        "quotes": _("Prompts not run, as they quoted a case: {count}."),
    }
    counts = sorted(suggestion.rejected.items())
    return wording.paragraph(*(sentences[code].format(count=count) for code, count in counts))


def figures(suggestion: Suggestion) -> str:
    found = suggestion.figures
    sentence = _("On {cases:,} tuning cases κ goes from {before} to {after}. Mended: {mended:,}. Broken: {broken:,}.")
    return sentence.format(**found | {name: wording.decimal(found[name]) for name in ("before", "after")})


def flattery() -> str:
    return _("These figures flatter it: it was written from these cases and chosen on them. Only the holdout can tell.")


def ahead(provider: str, outlook: Outlook) -> list[str]:
    """What a search would send to the judge's connection, cost and spend."""
    estimate = outlook.estimate
    if estimate.price:
        sentence = _("Each promising prompt is run on {cases:,} tuning cases at {address}, for about {cost}.")
    else:
        sentence = _(
            "Each promising prompt is run on {cases:,} tuning cases at {address}, for about {tokens:,} tokens."
        )
    values = {"cost": amounts.dollars(estimate.cost), "tokens": estimate.cases * estimate.each.tokens}
    sentences = [sentence.format(cases=estimate.cases, address=PROVIDERS[provider].destination, **values)]
    if outlook.price:
        sentence = _(
            "Tuning cases that this spends: {count:,}. They cannot certify a prompt that is written afterwards, and "
            "that cannot be undone."
        )
        sentences.append(sentence.format(count=outlook.price))
    return sentences
