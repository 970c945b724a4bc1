"""Which criterion each label is about. Labels of different criteria are never mixed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.scale import fold, sense
from kappadesk.files import details, limits, paired_headers
from kappadesk.files.answers import Answers
from kappadesk.files.errors import FileError, FileNote, listing, quote
from kappadesk.files.layout import Layout
from kappadesk.files.options import Options

# What plain `human` and `judge` columns are about, in a sheet whose other columns name criteria.
OVERALL = "overall"
# More names than this are no list of questions to choose from.
_MOST_NAMES = 100


class _Share(NamedTuple):
    """Those of a sheet's labels that it puts under one name, which may be empty."""

    name: str
    whole: Layout
    answers: list[Answers]
    rows: Sequence[int] | None = None


def split(layouts: list[Layout], options: Options, notes: list[str]) -> dict[str, list[Layout]]:
    """For each criterion, the sheets cut down to its labels. Where nothing names the only one, its name is empty."""
    shares = [share for layout in layouts for share in _shares(layout)]
    # A file of cases may hold some criteria's truth, and that says nothing of their order.
    shares.sort(key=lambda share: all(one.all_kinds == {"truth"} for one in share.answers))
    usual = details.usual_spellings(share.name for share in shares if share.name)
    spelt = {sense(name): name for name in (*reversed(usual.values()), *options.known)}
    exact = {fold(name): name for name in options.known}

    def respelt(name: str) -> str:
        return exact.get(fold(name)) or spelt.get(sense(name), name.strip())

    named = list(dict.fromkeys(map(respelt, filter(None, (share.name for share in shares)))))
    found: dict[str, list[Layout]] = defaultdict(list)
    for share in shares:
        name = respelt(share.name or _name_for(share, shares, named, options, notes))
        found[name].append(share.whole.cut_down(share.answers, share.rows))
    for layout in layouts:
        _note_headers(layout, options, notes)
    return dict(found) or {respelt(options.criterion or next(iter(options.known), "")): []}


def _shares(layout: Layout) -> Iterator[_Share]:
    by_header: dict[str, list[Answers]] = defaultdict(list)
    for answers in layout.answers:
        by_header[layout.roles[answers.index].criterion].append(answers)
    column = layout.find("criterion")
    for name, own in by_header.items():
        if name or column is None:
            yield _Share(name, layout, own)
            continue
        rows: dict[str, list[int]] = defaultdict(list)
        for row, cell in enumerate(layout.names(column, limits.NAME_CHARACTERS)):
            rows[cell].append(row)
        if len(rows) > _MOST_NAMES:
            sentence = _("The column {column} names {count:,} criteria. If it is a part of the case, say so.")
            values = {"column": quote(layout.sheet.header[column]), "count": len(rows), "index": column}
            raise layout.refuse("many_names", sentence, "--column HEADER=content", **values)
        for cell, places in rows.items():
            if cell or len(rows) == 1:
                yield _Share(cell, layout, own, places if len(rows) > 1 else None)
            elif labelled := [row for row in places if any(one.spellings[row].strip() for one in own)]:
                raise layout.sheet.error(
                    labelled[0], "no_criterion", _("It has a label but no criterion. Fill that in.")
                )


def _name_for(share: _Share, shares: list[_Share], named: list[str], options: Options, notes: list[str]) -> str:
    """The criterion of labels that name none."""
    sheet, known = share.whole.sheet, list(options.known)
    beside = [other.name for other in shares if other.whole is share.whole and other.name]
    if options.criterion and sense(options.criterion) not in map(sense, beside):
        return options.criterion
    if sheet.question and sense(sheet.question) in map(sense, (*named, *known)):
        return sheet.question
    if not beside and not known and len(named) < 2:
        return named[0] if named else ""
    if len(known) == 1 and (sense(known[0]) not in map(sense, beside) if beside else len(named) == 0):
        return known[0]
    if beside:
        sentence = _("The labels under {columns} name no criterion, so they are read as {name}.")
        headers = listing(sheet.header[one.index] for one in share.answers)
        notes.append(FileNote.of("overall", sentence, sheet.name, columns=headers, name=quote(OVERALL)))
        return OVERALL
    if len(named) == 1 and (named[0] in known or len(known) == 1):
        return named[0]
    choices = list(dict.fromkeys(filter(None, (*named, *known))))
    sentence = _("It does not say which criterion its labels are about. Name one of {names}, or a new one.")
    raise FileError("which_criterion", sentence, sheet.name, "", "--criterion NAME", names=listing(choices, 20))


def _note_headers(layout: Layout, options: Options, notes: list[str]) -> None:
    sheet, roles = layout.sheet, layout.roles
    guessed = [roles[one.index].criterion for one in layout.answers if not roles[one.index].declared]
    if names := [name for name in dict.fromkeys(guessed) if name and name not in options.known]:
        sentence = _("Its headers name these criteria: {names}. If they name raters instead, choose those columns.")
        flags = "--human-column HEADER, --judge-column HEADER"
        notes.append(FileNote.of("criteria_guessed", sentence, sheet.name, "", flags, names=listing(names, 20)))
    if alone := paired_headers.unpaired(sheet, roles):
        sentence = _("No labels are read from {columns}: a criterion needs a column for people and one for a judge.")
        flags = "--column HEADER=CRITERION/human, --column HEADER=CRITERION/judge"
        notes.append(FileNote.of("unpaired", sentence, sheet.name, "", flags, columns=listing(alone)))


def chosen(found: dict[str, list[Layout]], options: Options, notes: list[str]) -> list[str]:
    """The criteria to read, of those that `split` found."""
    names, senses = list(found), set(map(sense, found))
    for name in (*options.criteria, *filter(None, [options.criterion])):
        if sense(name) not in senses:
            raise _absent(name, names)
    if options.criterion:
        return [name for name in names if sense(name) == sense(options.criterion)]
    if options.question and len(names) > 1:
        if not (asked := [name for name in names if sense(name) == sense(options.question)]):
            raise _absent(options.question, names)
        return asked
    if not (names := [name for name in names if not options.choices_for(name).skip]):
        raise FileError("all_skipped", _("Every criterion is left out. Keep at least one."))
    if len(names) > 1:
        retired = [name for name in names if name in options.retired]
        empty = [name for name in names if name not in retired and not any(map(_says_something, found[name]))]
        for code, own, sentence in (
            ("criteria_retired", retired, _("These criteria are retired, so their labels are left out: {names}.")),
            ("criteria_empty", empty, _("These criteria have no label, and are left out: {names}.")),
        ):
            if own and len(own) < len(names):
                notes.append(FileNote.of(code, sentence, names=listing(own, 20)))
                names = [name for name in names if name not in own]
    if len(names) > limits.CRITERIA:
        sentence = _("The files hold {count} criteria ({names}); the limit is {most}. Read one, or leave some out.")
        values = {"count": len(names), "names": listing(names, 30), "most": limits.CRITERIA}
        raise FileError("too_many_criteria", sentence, "", "", "--criterion NAME, --skip-criterion NAME", **values)
    return names


def _says_something(layout: Layout) -> bool:
    return layout.find("scale") is not None or any(any(map(str.strip, one.spellings)) for one in layout.answers)


def _absent(name: str, names: list[str]) -> FileError:
    sentence = (
        _("The files have no criterion called {name}, only {names}.")
        if any(names)
        else _("The files have no criterion called {name}: they name none.")
    )
    return FileError("no_such_criterion", sentence, name=quote(name), names=listing(names, 20))
