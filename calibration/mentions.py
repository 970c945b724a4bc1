"""Whether a label that stands amid prose is the judge's answer, or only mentioned. Needs no Django.

These rules can only turn a label into a failure. No label is ever taken from the prose itself.
"""

import re

from kappadesk.domain.scale import Scale, fold

# So many characters on either side of the label's object are weighed.
_NEARBY = 1000
_LEADS_UP = re.compile(r"(?:\A|[:.!：。！>]|\bis|```\w*+)[\s*`\[,]*+\Z")
_GOES_ON = re.compile(r"[\s*`\]}]*+[;,?；？a-z]")
_DENIES = re.compile(
    r"(?:\b(?:not|never|than|instead of|wrong|draft|example)\b|n't|"
    r"不是|而非|并非|不应|不属于|草稿|例如)[^.!,;。！，；]{0,30}\Z",
    re.IGNORECASE,
)
# The rest of a clause that begins like a conclusion.
_CONCLUDES = re.compile(
    r"(?:\b(?:answer|verdict|label|actually|rather|instead|reflection)\b|答案|结论|标签|改为|应为)"
    r"(?=(?:[\s,:*，：是为]|应该?[是为]|\b(?:is|it's|it|should|would|be)\b){0,12}+([^.,;!。，；！\n]{1,110}))",
    re.IGNORECASE,
)


def is_answer(label: str, before: str, after: str, scale: Scale, *, reasoned: bool) -> bool:
    """Whether the object between these texts is given as the answer, and is not just a word in a sentence."""
    lead, tail = before[-_NEARBY:].rpartition("\n")[2], after[:_NEARBY].partition("\n")[0]
    if _DENIES.search(lead):
        return False
    set_off = bool(_LEADS_UP.search(lead)) and not _GOES_ON.match(tail)
    alone = not _names_another(f"{lead} {tail}", label, scale)
    # An object that gives a reason is seldom a passing mention, so either sign will do for it.
    return (set_off or alone) if reasoned else (set_off and alone)


def is_taken_back(label: str, after: str, scale: Scale) -> bool:
    """Whether the text after the object comes to another label."""
    ending = after[-_NEARBY:].strip()
    clauses = [*_CONCLUDES.findall(ending), ending.rpartition("\n")[2]]
    return any(scale.match(clause.strip(" *.。“”`\"'")) not in (None, label) for clause in clauses)


def _names_another(prose: str, label: str, scale: Scale) -> bool:
    spelt = {fold(each).replace("_", " "): each for each in scale.labels}
    # Longer names go first, since "not suspicious" holds "suspicious".
    names = "|".join(map(re.escape, sorted(spelt, key=len, reverse=True)))
    named = re.findall(rf"(?<![a-z0-9])(?:{names})(?![a-z0-9])", fold(prose).replace("_", " "))
    return any(spelt[name] != label for name in named)
