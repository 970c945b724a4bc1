"""Why labelled cases do not count."""

from kappadesk.domain.messages import ngettext
from kappadesk.domain.wording import listed


def causes(counts: dict[str, int]) -> str:
    return listed([cause(code, n) for code, n in counts.items()], most=len(counts))


def cause(code: str, n: int) -> str:
    """Words that can follow "cases that do not count:"."""
    return {
        "tie": ngettext("{n:,} on which people’s votes tie", "{n:,} on which people’s votes tie", n),
        "cant_tell": ngettext("{n:,} that people could not tell", "{n:,} that people could not tell", n),
        "scope_unconfirmed": ngettext(
            "{n:,} marked “does not apply” by only one person",
            "{n:,} marked “does not apply” by only one person",
            n,
        ),
        "ruled_out": ngettext("{n:,} excluded by a reviewer", "{n:,} excluded by a reviewer", n),
        "ruled_not_blind": ngettext(
            "{n:,} settled by a reviewer who had seen a judge’s label",
            "{n:,} settled by a reviewer who had seen a judge’s label",
            n,
        ),
        "returned": ngettext(
            "{n:,} whose label was withdrawn or sent back", "{n:,} whose labels were withdrawn or sent back", n
        ),
        "opened": ngettext(
            "{n:,} passed over because its answers had been opened",
            "{n:,} passed over because their answers had been opened",
            n,
        ),
        "not_blind": ngettext("{n:,} with no blind label", "{n:,} with no blind label", n),
        "no_judge_label": ngettext("{n:,} that the judge left unlabelled", "{n:,} that the judge left unlabelled", n),
        "not_applicable": ngettext(
            "{n:,} to which the question does not apply", "{n:,} to which the question does not apply", n
        ),
        "spent": ngettext(
            "{n:,} that was used to improve the judge, and so cannot test it",
            "{n:,} that were used to improve the judge, and so cannot test it",
            n,
        ),
        "other_batches": ngettext(
            "{n:,} in a batch that the verdict does not rest on, such as a later spot check",
            "{n:,} in batches that the verdict does not rest on, such as later spot checks",
            n,
        ),
        "routed": ngettext(
            "{n:,} that was sent to people because the judge was unsure, and not drawn at random",
            "{n:,} that were sent to people because the judge was unsure, and not drawn at random",
            n,
        ),
    }[code].format(n=n)
