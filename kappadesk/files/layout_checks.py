"""Whether a sheet’s roles make sense together, and which form they give it."""

from collections.abc import Collection

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.scale import fold
from kappadesk.files import columns
from kappadesk.files.columns import KINDS, ColumnRole
from kappadesk.files.errors import listing, quote
from kappadesk.files.layout import Layout
from kappadesk.files.sheets import all_text


def check_repeats(layout: Layout) -> None:
    seen: dict[tuple[str, str, str], int] = {}
    for index, role in enumerate(layout.roles):
        owner = role.owner if role.name == "content" else fold(role.owner)
        first = seen.setdefault((role.name, owner, fold(role.criterion)), index)
        if first != index and role.name not in ("ignore", "hidden") and role != ColumnRole("case_id", declared=True):
            sentence = _("The columns {first} and {second} both stand for {role}. Rename one, or give it another role.")
            names = {"first": quote(layout.sheet.header[first]), "second": quote(layout.sheet.header[index])}
            flags = f"--column '#{index + 1}=ROLE'"
            raise layout.refuse("role_twice", sentence, flags, role=quote(role), index=index, **names)


def is_long(layout: Layout, judges: Collection[str]) -> bool:
    names = {role.name for role in layout.roles}
    if "label" not in names:
        if "rater" in names and not names & set(KINDS):
            sentence = _("No column holds the label. The headers found are {headers}. Say which does.")
            raise layout.refuse("no_label_column", sentence, "--column HEADER=label")
        return False
    rater = layout.find("rater")
    by_people = rater is not None and not columns.key(layout.sheet.header[rater]).startswith("rater")
    if "kind" in names or layout.kind or (rater is not None and judges):
        return True
    if by_people and not layout.roles[rater or 0].declared:
        _check_all_are_people(layout)
        return True
    if "human" in names or ("truth" in names and any(role.declared for role in layout.roles if role.name == "truth")):
        return False
    sentence = _(
        "Nothing says whether the labels are a person’s, a judge’s or the truth. "
        "The headers found are {headers}. Add a “kind” column, or say whose they are."
    )
    _check_all_are_people(layout)
    raise layout.refuse("whose_labels", sentence, "--kind human|judge|truth, --role FILE=KIND")


def check_kinds_are_kept(layout: Layout) -> None:
    """Given to one side, the long form's labels would make a judge's rows a person's, or the reverse."""
    kind, labelled = layout.find("kind"), layout.mapped.indexes(*KINDS)
    if layout.long or kind is None:
        return
    spellings = set(map(fold, set(layout.sheet.text(kind)))) - {""}
    if len({word if word in KINDS else columns.side(word) for word in spellings} - {None}) < 2:
        return
    for index in labelled:
        guessed = columns.guess(layout.sheet.header[index]).name
        if guessed == "label" or (len(labelled) == 1 and guessed != layout.roles[index].name):
            sentence = _(
                "The column {column} was given to one kind of rater, but {kinds} says that its rows are of "
                "several. Make it the long form’s label, or if {kinds} means something else, hide that."
            )
            names = {"column": quote(layout.sheet.header[index]), "kinds": quote(layout.sheet.header[kind])}
            flags = "--column HEADER=label, --column HEADER=hidden"
            raise layout.refuse("mixed_kinds", sentence, flags, index=index, plain=spellings <= set(KINDS), **names)


def _check_all_are_people(layout: Layout) -> None:
    """A judge among the annotators would vote on the reference that it is then measured against."""
    if judges := layout.mapped.judges_among_raters():
        sentence = _("Among its raters, {names} may be a judge. Name the judges, or say that all are people.")
        flags = "--judge-raters A,B, --kind human"
        raise layout.refuse("judge_among_people", sentence, flags, names=listing(judges), choices=judges)


def check_single_labels(layout: Layout) -> None:
    """Read as text, a JSON list or object would pass for a label of its own. A judge's is merely off the scale."""
    for answers in layout.answers:
        values = layout.sheet.columns[answers.index]
        for row, value in () if layout.sheet.textual or all_text(values) else enumerate(values):
            if isinstance(value, list | dict) and answers.kinds[row] != "judge":
                sentence = _("It has a list or an object where one label belongs. Keep one, or give the path to it.")
                header = layout.sheet.header[answers.index]
                flags = f"--column '{header}.KEY=ROLE', --column '{header}.*=ROLE'"
                raise layout.sheet.error(row, "nested_label", sentence, flags=flags, index=answers.index)
