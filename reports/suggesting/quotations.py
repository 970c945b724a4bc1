"""Whether one text quotes another, whatever the spacing, punctuation and letter case."""

import re
from collections.abc import Collection, Iterator
from itertools import islice

from calibration import prompts
from labeling import tally
from labeling.models import Project
from reports.tuning import holdout

# In bytes of letters and digits: about six English words, or ten Chinese characters.
PASSAGE = 30
# A rubric and a case can share one passage by chance, so it takes two in a row, or a whole field.
_LONG = 2 * PASSAGE
# Words that so many cases share point to none of them.
COMMON = 3
_STEP = 10


def squeezed(text: str) -> bytes:
    return re.sub(r"[\W_]+", "", text.casefold()).encode(errors="replace")


def passages(text: bytes, length: int = PASSAGE, step: int = 1) -> Iterator[bytes]:
    return (text[start : start + length] for start in range(0, len(text) - length + 1, step))


def of_holdout(project: Project, texts: Collection[str]) -> dict[str, str]:
    """Those of these texts that quote a labelled holdout case, each with that case's name.

    Words that a labelled tuning case has too are no quotation, since a search may read them there.
    """
    plain = {text: squeezed(text) for text in texts}
    starts = {passage for text in plain.values() for passage in passages(text)}
    tuning, mates = holdout.split(project)
    # Pieces of holdout cases that the texts seem to hold, with the case's name.
    suspects: list[tuple[bytes, str]] = []
    # For each cluster that shares words with the texts: whether it is for tuning, and those of its fields.
    holders: dict[int, tuple[bool, list[bytes]]] = {}
    for case in tally.sampled(project).only("name", "body").iterator() if starts else ():
        for value in (squeezed(prompts.as_text(each)) for each in case.shown(project.fields).values()):
            if starts.isdisjoint(passages(value, step=_STEP)):
                continue
            holders.setdefault(mates.get(case.pk, [case.pk])[0], (case.pk in tuning, []))[1].append(value)
            if case.pk not in tuning:
                pieces = passages(value, min(len(value), _LONG))
                suspects += [(piece, case.name) for piece in pieces if {piece[:PASSAGE], piece[-PASSAGE:]} <= starts]
    found: dict[str, str] = {}
    for piece, name in dict(reversed(suspects)).items():
        readable = (tuned for tuned, values in holders.values() if any(piece in value for value in values))
        first = list(islice(readable, COMMON))
        if len(first) < COMMON and not any(first):
            found |= {text: name for text, own in plain.items() if piece in own}
    return found
