"""Whose the labels are in a file that names no person.

Two annotators' files often have one header. Taken for one person's, they lose a vote or a name; and one person's two
files, taken for two people's, double a vote. So a file is a new person's only if it shares no case with the others.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from kappadesk.domain.raters import is_reserved
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import fold
from kappadesk.files import CriterionLabels, Dataset, FileError
from kappadesk.files.dataset import Nameless
from kappadesk.files.errors import quote
from kappadesk.files.sheets import stem
from kappadesk.study.rows import LabelRow
from kappadesk.study.table import Table
from labeling.models import Criterion, Import

# The people whose files had one header. Each has the stem of their own file, or "" if they have only had copies.
People = dict[str, str]
# Labels by the case's name, and then by the person.
Held = dict[str, dict[str, str]]


@dataclass
class Naming:
    labels: Table[LabelRow]
    # Those whom this dataset's labels went to, by the name that the labels were read under.
    # After the first criterion, that name begins with the criterion's number.
    people: dict[str, People] = field(default_factory=dict)
    refusals: list[Refusal] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def name(criterion: Criterion | None, given: CriterionLabels, dataset: Dataset, replace: bool = False) -> Naming:
    """A criterion's human labels, each under its person. With `replace`, a file corrects whoever labelled its cases."""
    naming = Naming(given.labels.having(kind="human"))
    standing = criterion.project.imports.filter(undone=None).exclude(number=None).order_by("pk") if criterion else []
    earlier = list(standing) if given.nameless else []
    named = _named_before(earlier, dataset)
    prefix = f"{criterion.number}::" if criterion and criterion.number > 1 else ""
    for rater in dict.fromkeys(one.rater for one in given.nameless):
        known: People = {}
        for record in earlier:
            for person, file in record.mapping.get("nameless", {}).get(prefix + rater, {}).items():
                known[person] = known.get(person) or file
        sheets = [one for one in given.nameless if one.rater == rater]
        if len(sheets) == 1 and not (known or named):
            naming.people[rater] = {rater: sheets[0].stem}
        else:
            _share_out(naming, sheets, known, named, _held(criterion, known), replace)
    naming.people = {prefix + rater: people for rater, people in naming.people.items()}
    return naming


def _share_out(
    naming: Naming, sheets: list[Nameless], known: People, named: dict[str, str], held: Held, replace: bool
) -> None:
    """Rename the labels of these sheets, which were all read under one name."""
    rater, whose, used = sheets[0].rater, dict[str, str](), People()
    waiting = dict(naming.labels.having(rater=rater).values("case_id", "label"))
    for one in sheets:
        if not (own := {case: waiting.pop(case) for case in one.ids if case in waiting}):
            continue
        person = next((person for person, file in known.items() if file == one.stem), named.get(one.stem))
        met = {} if person else {case: min(held[case]) for case in own if case in held}
        if len(others := set(met.values())) == 1:
            person = min(others)
        elif not person:
            # Only a sheet of human labels alone is named after its file. One with other labels too is no one person's.
            person = one.stem if one.alone and rater in known and not is_reserved(one.stem) else rater
            if person != rater and not met:
                sentence = _("{sheet} names nobody and shares no case with earlier files. Its person is {rater}.")
                naming.notes.append(sentence.format(sheet=one.sheet, rater=quote(person)))
        if met and not (replace or _is_a_copy(own, met, held)):
            naming.refusals.append(_in_doubt(one, min(others)))
        whose |= dict.fromkeys(own, person) | met
        used = dict.fromkeys(others, "") | used | {person: "" if met else one.stem}
        known[person] = known.get(person) or used[person]
    naming.people[rater] = used
    given = naming.labels.values("case_id", "rater")
    naming.labels = naming.labels.replacing(
        rater=[whose.get(case, own) if own == rater else own for case, own in given]
    )


def _named_before(earlier: list[Import], dataset: Dataset) -> dict[str, str]:
    """The person whom an option gave each file last time, by its stem: the very same file, or one named after them."""
    found = {}
    for record in earlier:
        if len(record.raters["human"]) == 1 and "nameless" not in record.mapping:
            (person,), digests = record.raters["human"], {file["sha256"] for file in record.files}
            for origin in dataset.origins:
                if origin.sha256 in digests or fold(stem(origin.name)) == fold(person):
                    found[stem(origin.name)] = person
    return found


def _held(criterion: Criterion | None, people: People) -> Held:
    """These people's imported labels that count."""
    found: Held = defaultdict(dict)
    if criterion and people:
        standing = criterion.human_labels.filter(rater__in=people, imported=True, superseded=None)
        for case, person, value in standing.values_list("case__name", "rater", "value"):
            found[case][person] = value
    return found


def _is_a_copy(own: dict[str, str], met: dict[str, str], held: Held) -> bool:
    """A later copy agrees with the stored labels, and holds only such, or all those of the people that it meets."""
    if any(held[case][person] != own[case] for case, person in met.items()):
        return False
    stored = Counter(person for labels in held.values() for person in labels)
    repeated = Counter(person for case in met for person in held[case])
    return len(met) == len(own) or all(repeated[person] == stored[person] for person in set(met.values()))


def _in_doubt(one: Nameless, person: str) -> Refusal:
    sentence = _(
        "It does not say whose its labels are, and {rater} has labelled some of its cases in another file. "
        "If they are another person’s, name that person."
    )
    flags = "--role FILE=human:NAME"
    return FileError(
        "whose_labels", sentence, one.sheet, flags=flags, rater=quote(person), sheet=one.sheet, stem=one.stem
    )
