"""From a person's choices, and those that a project remembers, to a role for each column of a sheet."""

from collections.abc import Mapping, Sequence

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.record import record
from kappadesk.domain.scale import fold
from kappadesk.files import columns, limits, nesting, paired_headers
from kappadesk.files.columns import BESIDE, FIELDS, KINDS, THE_FILE, ColumnRole
from kappadesk.files.errors import FileError, listing, quote
from kappadesk.files.options import FileOptions, Options
from kappadesk.files.sheets import Sheet

# Headers that are the case id where there is no better one, and each row has its own value.
_LIKELY_IDS = (
    *("trace_id", "idx", "index", "key", "keys", "ids", "case_ids", "instance_id", "pair_id", "response_id"),
    *("conversation_id", "question_id", "query_id", "prompt_id", "qid", "doc_id", "序号"),
)


@record(frozen=False)
class Mapped:
    """A sheet, with the columns that choices reached inside its cells, and the role of each."""

    sheet: Sheet
    roles: list[ColumnRole]
    # What was chosen for this sheet.
    own: FileOptions
    # The index of each column that was chosen, now or earlier -> the name and the role that chose it, in their order.
    chosen: dict[int, tuple[str, str]]
    # The names among the choices that it has a column for.
    used: set[str]
    recalled: list[str]

    def indexes(self, *names: str) -> list[int]:
        return [index for index, role in enumerate(self.roles) if role.name in names]

    def id_columns(self) -> list[int]:
        """In the order in which they were chosen, so that two files make the same id of them."""
        found = self.indexes("case_id")
        return [index for index in self.chosen if index in found] or found

    def judges_among_raters(self) -> list[str]:
        """The names in its column of raters that suggest a judge, if some others do not."""
        names = sorted({name.strip() for index in self.indexes("rater") for name in set(self.sheet.text(index))} - {""})
        judges = [name for name in names if columns.side(name) == "judge"]
        return judges if len(judges) < len(names) else []


def map_all(sheets: list[Sheet], options: Options) -> list[Mapped]:
    mapped = [_map(sheet, options) for sheet in sheets if options.for_file(sheet.file, sheet.title).kind != "skip"]
    named = (name for one in mapped for index in one.indexes("criterion") for name in set(one.sheet.text(index)))
    known = [options.criterion, *(one.sheet.question for one in mapped), *sorted(named)[:100], *options.criteria]
    known += [*(role.criterion for one in mapped for role in one.roles), *options.known, *options.retired]
    paired_headers.assign([(one.sheet, one.roles) for one in mapped if not one.sheet.converted], known)
    return mapped


def apply_kinds(mapped: list[Mapped], options: Options) -> None:
    """Give the labels of each sheet to whom they were said to belong."""
    any_labels = any(one.indexes(*KINDS, "label") for one in mapped)
    for one in mapped:
        # --kind is not applied to a file of cases, unless no file has labels under a known header.
        kind = one.own.kind or (options.kind if one.sheet.of_raters or not any_labels else None)
        if kind and not one.sheet.converted:
            for index, role in _whose(one, kind, bool(one.own.kind), options).items():
                one.roles[index] = role


def _map(sheet: Sheet, options: Options) -> Mapped:
    if set(columns.FINAL_COLUMNS) <= set(sheet.header):
        sentence = _(
            "These are final labels. They mix a judge’s with people’s on cases that were no random sample, so they "
            "can calibrate nothing. Export the labels instead."
        )
        raise FileError("final_labels", sentence, sheet.name)
    own = options.for_file(sheet.file, sheet.title)
    if sheet.converted:
        return Mapped(sheet, columns.assign(sheet.header, {}), own, {}, set(), [])
    recalled = _recalled(sheet, own, options)
    choices = {**recalled, **own.columns}
    whole = {name for name in choices if columns.find(sheet.header, name)}
    sheet, implied = nesting.spread(sheet, choices, options.question)
    sheet, written_out, parents = nesting.follow(sheet, choices)
    implied |= {index: ColumnRole("hidden", sheet.header[index]) for index in parents}
    chosen = {index: (name, role) for name, role in written_out.items() for index in columns.find(sheet.header, name)}
    used = whole | {name for name in choices if name not in written_out or columns.find(sheet.header, name)}
    found = Mapped(sheet, columns.assign(sheet.header, written_out, implied), own, chosen, used, [])
    found.recalled = [name for name in recalled if name in used and name not in own.columns]
    has_ids = found.indexes("case_id", "task_id") or options.make_ids or options.earlier.make_ids or options.by_line
    if not has_ids and (index := _likely_id(found)) is not None:
        found.roles[index] = ColumnRole("case_id")
    for index in found.indexes("criterion"):
        if not found.roles[index].declared and not _names_criteria(found, index, options):
            found.roles[index] = ColumnRole("content", sheet.header[index].strip())
    return found


def _names_criteria(one: Mapped, index: int, options: Options) -> bool:
    """A column called `criterion` may instead hold what each case is to be judged by, which is a part of the case."""
    names = set(one.sheet.text(index))
    if one.sheet.header[index].strip() in options.shown or not one.indexes(*KINDS, "label"):
        return False
    if one.indexes("label") and one.indexes("kind", "rater"):
        return max(map(len, names), default=0) <= limits.NAME_CHARACTERS or _repeats(one, index)
    return _repeats(one, index) or (len(names) == 1 and len(names.pop().split()) < 4)


def _repeats(one: Mapped, index: int) -> bool:
    """Whether some case has rows with different values in this column."""
    ids = list(map(one.sheet.text, one.id_columns() or one.indexes("task_id", "system") or one.indexes("content")))
    return len(set(zip(*ids, one.sheet.text(index), strict=True))) > len(set(zip(*ids, strict=True)))


def _recalled(sheet: Sheet, own: FileOptions, options: Options) -> dict[str, str]:
    """The remembered choices, but for those that a choice made now contradicts, and an id that is not all there."""
    pairs = options.earlier.columns
    now = {
        columns.key(role.partition(":")[0]) for name, role in own.columns.items() if columns.find(sheet.header, name)
    }
    dropped = (now - {*FIELDS, *KINDS, "ignore", "tag", *BESIDE}) | (set(KINDS) if own.kind else set())
    if options.make_ids or options.by_line:
        dropped.add("case_id")
    # A position says nothing of another file that has headers.
    return {
        name: role
        for name, role in pairs
        if role.partition(":")[0].rpartition("/")[2] not in dropped
        and (columns.position(name) is None or name in sheet.header)
    }


def _likely_id(one: Mapped) -> int | None:
    free = {columns.key(one.sheet.header[i]): i for i in one.indexes(*FIELDS) if not one.roles[i].declared}
    for index in (free[name] for name in _LIKELY_IDS if name in free):
        raters = [one.sheet.text(rater) for rater in one.indexes("rater", "criterion")]
        if len(set(zip(one.sheet.text(index), *raters, strict=True))) == len(one.sheet):
            return index
    return None


def _whose(one: Mapped, kind: str, ask: bool, options: Options) -> dict[int, ColumnRole]:
    """The roles that change once it is known whose labels a sheet holds."""
    sheet, labelled = one.sheet, one.indexes(*KINDS)
    if kind == "cases":
        return {
            index: ColumnRole("hidden", sheet.header[index])
            for index in one.indexes(*KINDS, "label", "rater", "kind", "criterion")
        }
    if sheet.of_raters or not (labelled or one.indexes("label")):
        free = [index for index in one.indexes(*FIELDS) if not one.roles[index].declared]
        known = {columns.key(name): name for name in (*options.criteria, *options.known) if name}
        if named := {index: name for index in free if (name := known.get(columns.key(sheet.header[index])))}:
            return {index: ColumnRole(kind, THE_FILE, criterion=name) for index, name in named.items()}
        found = [index for index in free if columns.look_like_labels(sheet.columns[index])]
        if sheet.of_raters:
            return {index: ColumnRole(kind, sheet.header[index].strip()) for index in found}
        # A column that never varies, such as TREC's second, is nobody's answers.
        found = [index for index in found if len(set(sheet.text(index))) > 1] or found
        found = [index for index in found if one.roles[index].name == "hidden"] or found or free * (len(free) == 1)
        if len(found) == 1:
            return {found[0]: ColumnRole(kind, THE_FILE if ask or kind == "judge" else "")}
        if ask:
            sentence = _("No column is plainly the label. The headers found are {headers}. Say which is.")
            flags = "--column HEADER=label"
            raise FileError("no_label_column", sentence, sheet.name, flags=flags, headers=listing(sheet.header))
        return {}
    found_roles: dict[int, ColumnRole] = {}
    for criterion in {one.roles[index].criterion for index in labelled}:
        own = [index for index in labelled if one.roles[index].criterion == criterion]
        found_roles |= {index: role._replace(criterion=criterion) for index, role in _given_to(one, own, kind).items()}
    return found_roles


def _given_to(one: Mapped, labelled: list[int], kind: str) -> dict[int, ColumnRole]:
    # A file with both sides keeps them. One with a single side changes it, whatever the headers claim.
    mine = [index for index in labelled if one.roles[index].name == kind] or labelled * (not one.indexes("label"))
    if len(mine) == 1:
        named = one.roles[mine[0]].name == kind and one.roles[mine[0]].owner and mine[0] not in one.chosen
        return (
            {}
            if named or (one.indexes("rater") and kind == one.roles[mine[0]].name)
            else {mine[0]: ColumnRole(kind, THE_FILE)}
        )
    return {index: ColumnRole(kind, one.roles[index].owner or one.sheet.header[index]) for index in mine}


def check_choices(sheets: list[Sheet], mapped: list[Mapped], options: Options) -> None:
    """Refuse a choice that names no file, sheet or column: it would otherwise be dropped in silence."""
    known = {name for sheet in sheets for name in options.names_of(sheet.file, sheet.title)}
    for name in options.files.keys() - known:
        sentence = _("No file or sheet is called {name}. Those found are {names}.")
        raise FileError(
            "no_such_file", sentence, name=quote(name), names=listing(dict.fromkeys(s.name for s in sheets))
        )
    _check_columns(mapped, options.columns)
    _check_judges(mapped, options.judge_raters)
    for name, own in options.files.items():
        if named := [one for one in mapped if name in options.names_of(one.sheet.file, one.sheet.title)]:
            _check_columns(named, own.columns)


def _check_judges(mapped: list[Mapped], judges: Sequence[str]) -> None:
    long = [one for one in mapped if judges and one.indexes("label")]
    raters = {fold(name) for one in long for index in one.indexes("rater") for name in set(one.sheet.text(index))}
    if absent := [name for name in judges if fold(name) not in raters]:
        sentence = _("No file has a column of labels with {name} in its column of raters.")
        flags = "--column HEADER=rater, --column HEADER=label"
        raise FileError("no_such_rater", sentence, flags=flags, name=quote(absent[0]))


def _check_columns(mapped: list[Mapped], chosen: Mapping[str, str]) -> None:
    for name, role in chosen.items():
        # Another tool's reader may have used up the column of ids.
        if not any(name in one.used or (role == "case_id" and one.sheet.converted) for one in mapped):
            headers = listing(dict.fromkeys(header for one in mapped for header in one.sheet.header), 30)
            sentence = _("No column is called {name}. The headers found are {headers}.")
            raise FileError("no_such_column", sentence, name=quote(name), headers=headers)


def to_remember(mapped: list[Mapped], options: Options) -> tuple[tuple[str, str], ...]:
    """The choices of columns so far. One that differs between two files is theirs alone, and is forgotten."""
    roles: dict[str, set[str]] = {}
    names: dict[str, str] = {}
    for one in mapped:
        for index, (name, role) in one.chosen.items():
            if columns.position(name) is not None and one.sheet.header.count(one.sheet.header[index]) == 1:
                name = one.sheet.header[index]
            if columns.position(name) is None or one.roles[index].name not in KINDS:
                roles.setdefault(names.setdefault(fold(name), name), set()).add(role)
    earlier = [(name, role) for name, role in options.earlier.columns if fold(name) not in names]
    return (*earlier, *((name, min(own)) for name, own in roles.items() if len(own) == 1))
