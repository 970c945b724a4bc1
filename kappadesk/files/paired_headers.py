"""The wide form's criteria: `fluency_human` beside `fluency_judge`, or `human_fluency` beside `judge_fluency`."""

import re
from collections.abc import Iterable, Iterator, Sequence

from kappadesk.domain.regex import regex
from kappadesk.files import columns
from kappadesk.files.columns import BESIDE, FIELDS, KINDS, LABEL, MODELS, REASON, ColumnRole
from kappadesk.files.sheets import Sheet

_SIDE = "(?:human|(?:llm_)?judge)"
# Words that end the header of something else that people and a judge may each have a column of.
_NO_NAME = regex(
    f"(.*_)?({REASON}|{LABEL}|{MODELS}.*|confidence|prob(ability)?|ids?|names?|model|version|prompt|raw|text|answers?|"
    "response|reply|output|message|input|summary|feedback|error|failed|status|time(stamp)?|date|at|seconds|ms|"
    r"latency|duration|cost|tokens|count|votes?|mean|avg|std|agrees?|agreement|match|\d+|[a-z])|"
    "pass(ed)?|correct|results?|eval(uation)?|annotations?|judge?ments?|choice|preference|pred(iction)?|class|final"
)
_BEFORE = regex(f"(.+?)(?:_{LABEL})?_{_SIDE}(?:_.+)?")
_AFTER = regex(rf"{_SIDE}_?(?:\d+_|{LABEL}_)?(?<=_)(.+?)(?:_{LABEL}|_\d+)?")
_NAMED = regex(f"({_SIDE})_(.+)")


def assign(tables: Sequence[tuple[Sheet, list[ColumnRole]]], known: Iterable[str]) -> None:
    """Give each column that names a criterion its role. For a `known` one, a single side is enough."""
    sides: dict[str, set[str]] = {}
    for sheet, roles in tables:
        for index in _free(roles):
            for name in _names_in(sheet.header[index]):
                role = _role(_rest(sheet.header[index], name) or "", sheet, index)
                if role.name == "judge" or (role.name == "human" and columns.look_like_labels(sheet.columns[index])):
                    sides.setdefault(name, set()).add(role.name)
    names = {columns.key(name): name for name in known} | {name: name for name in sides if len(sides[name]) == 2}
    # The longest first, so that `relevance` does not take the columns of `answer_relevance`.
    for words in sorted(filter(None, names), key=len, reverse=True):
        for sheet, roles in tables:
            _take(sheet, roles, words, names[words])


def unpaired(sheet: Sheet, roles: list[ColumnRole]) -> list[str]:
    """Headers that look like one side of a further criterion."""
    if not any(role.criterion for role in roles):
        return []
    return [sheet.header[index] for index in _free(roles) if any(_names_in(sheet.header[index]))]


def _free(roles: list[ColumnRole]) -> list[int]:
    return [i for i, role in enumerate(roles) if role.name in FIELDS and not (role.declared or role.criterion)]


def _names_in(header: str) -> Iterator[str]:
    for pattern in (_BEFORE, _AFTER):
        found = pattern.fullmatch(columns.key(header.partition(":")[0]))
        if (
            found
            and not _NO_NAME.fullmatch(found[1])
            and not re.fullmatch(f"{_SIDE}|llm|is|per|meta(data)?(_.*)?", found[1])
        ):
            yield found[1]


def _rest(header: str, words: str) -> str | None:
    """The header without these words, or None if it lacks them. The side comes first, as in `human_score`."""
    head, colon, owner = header.partition(":")
    before, found, after = f"_{columns.key(head)}_".partition(f"_{words}_")
    rest = re.sub(f"^({LABEL})_({_SIDE})$", r"\2_\1", f"{before}_{after}".strip("_"))
    return rest + colon + owner if found else None


def _role(rest: str, sheet: Sheet, index: int) -> ColumnRole:
    """As any header's, but what follows the side may be a rater's name: `fluency_judge_gpt4`."""
    role, named = columns.guess(rest), _NAMED.fullmatch(rest)
    if role.name not in FIELDS or not named:
        return role
    name, _bar, detail = named[2].rpartition("_")
    if name and (beside := columns.guess(detail)).name in BESIDE:
        return ColumnRole(beside.name, name)
    is_name = not _NO_NAME.fullmatch(named[2]) and columns.look_like_labels(sheet.columns[index])
    return ColumnRole(named[1][-5:], named[2]) if is_name or re.match(MODELS, named[2]) else role


def _take(sheet: Sheet, roles: list[ColumnRole], words: str, name: str) -> None:
    rests = {index: rest for index in _free(roles) if (rest := _rest(sheet.header[index], words)) is not None}
    guessed = {place: _role(rest, sheet, index) for place, (index, rest) in enumerate(rests.items())}
    found = columns.assign(list(rests.values()), {}, guessed)
    if any(role.name in KINDS for role in found):
        for index, role in zip(rests, found, strict=True):
            roles[index] = (role if role.name in (*KINDS, *BESIDE) else roles[index])._replace(criterion=name)
