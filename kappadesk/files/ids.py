"""The case id of each row, and whether the files' ids belong together."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.regex import regex
from kappadesk.files import columns, limits
from kappadesk.files.columns import KINDS
from kappadesk.files.errors import FileNote, listing, quote
from kappadesk.files.layout import Layout
from kappadesk.files.options import Options

# Fewer ids than this may look like others by chance.
TELLING_IDS = 3
_ROUNDED = regex(r"^\d[.,]\d+[eE]\+\d\d$", re.MULTILINE)
_SYSTEMS = ("system", "model", "model_name")


def of_rows(layouts: list[Layout], options: Options) -> list[list[str]]:
    """For each sheet, the id of each of its rows."""
    given = list(map(_given, layouts))
    if options.by_line:
        return [_by_line(layouts, given, options)] * len(layouts)
    make = options.make_ids or options.earlier.make_ids
    return [own or _made(layout, make) for layout, own in zip(layouts, given, strict=True)]


def _given(layout: Layout) -> list[str]:
    sheet = layout.sheet
    if parts := [layout.names(index) for index in layout.mapped.id_columns()]:
        ids = parts[0] if len(parts) == 1 else [":".join(row) if any(row) else "" for row in zip(*parts, strict=True)]
    elif tasks := layout.attributes.get("task_id"):
        systems = layout.attributes.get("system", [""] * len(sheet))
        ids = [f"{system}:{task}" if system and task else task for system, task in zip(systems, tasks, strict=True)]
    else:
        return []
    if not all(ids):
        raise sheet.error(ids.index(""), "blank_id", _("It has no case id. Fill the id in, or delete the row."))
    for part in parts or [ids]:
        if "+" in (joined := "\n".join(part)) and (rounded := _ROUNDED.search(joined)) and rounded[0] in part:
            sentence = _("A spreadsheet has rounded its id to {value}. Store the ids as text.")
            raise sheet.error(part.index(rounded[0]), "rounded_id", sentence, value=quote(rounded[0]))
    if len(parts) != 1:
        most = limits.ID_CHARACTERS
        return [name if len(name) <= most else f"{name[: most - 17]}-{_digest(name)}" for name in ids]
    return ids


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _numbered(layout: Layout) -> list[str]:
    stem = layout.sheet.stem
    return [f"{stem}-{row}" for row in range(1, len(layout.sheet) + 1)]


def _made(layout: Layout, asked: bool) -> list[str]:
    names = {role.name for role in layout.roles}
    # With both sides of each pair on one row and no other column, no id is needed to pair them.
    paired = names <= {*KINDS, *columns.BESIDE} and sum(role.name in KINDS for role in layout.roles) > 1
    if not (paired or asked):
        sentence = _("No column holds the case id. The headers found are {headers}. Say which does, or have ids made.")
        raise layout.refuse("no_id", sentence, "--id-column HEADER, --make-ids, --by-line")
    content = {name: values for name, (role, values) in layout.fields.items() if role.name == "content"}
    content |= {
        layout.sheet.header[index].strip(): layout.sheet.columns[index]
        for index in layout.mapped.indexes("date", "batch")
    }
    if not content:
        return _numbered(layout)
    ids = list(map(_digest, zip(*(content[name] for name in sorted(content)), strict=True)))
    # Two systems may give the same output, and it is then a case of each.
    sheet = layout.sheet
    systems = [
        i
        for i, name in enumerate(sheet.header)
        if columns.key(name) in _SYSTEMS and not (layout.long and i == layout.find("model"))
    ]
    if not layout.row_a_label:
        systems = systems or [i for i, role in enumerate(layout.roles) if role.name == "hidden"]
    owners = list(zip(*map(sheet.text, systems), strict=True)) if systems else [()] * len(ids)
    shared = {
        name
        for name, count in Counter(name for name, _owner in set(zip(ids, owners, strict=True))).items()
        if count > 1
    }
    return [_digest([name, owner]) if name in shared else name for name, owner in zip(ids, owners, strict=True)]


def _by_line(layouts: list[Layout], given: list[list[str]], options: Options) -> list[str]:
    first = layouts[0]
    for layout in layouts:
        if len(layout.sheet) != len(first.sheet):
            sentence = _("It has {count:,} rows and {other} has {other_count:,}, so they cannot be paired by line.")
            sizes = {"count": len(layout.sheet), "other": first.sheet.name, "other_count": len(first.sheet)}
            raise layout.refuse("uneven_lines", sentence, "", **sizes)
    known = next(filter(None, given), [])
    for layout, own in zip(layouts, given, strict=True):
        if own and own != known and set(own) == set(known):
            raise layout.refuse("lines_reordered", _("It has the same ids in another order. Pair the files by id."), "")
    described = [layout for layout in layouts if layout.fields]
    return known or (_made(described[0], asked=True) if options.make_ids and described else _numbered(first))


def lookalikes(ids: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Each of `ids` that a spreadsheet could have made of one of `others`, or the reverse, with that one."""

    def plain(name: str) -> str:
        return name.removesuffix(".0").lstrip("0").casefold()

    twins = {plain(name): name for name in others}
    return {name: twins[plain(name)] for name in ids if plain(name) in twins}


def check_they_meet(layouts: list[Layout], notes: list[str]) -> None:
    """Refuse labels that share no id with the files that they plainly belong with."""
    if len(layouts) < 2:
        return
    ids = [set(layout.ids) for layout in layouts]
    sides = [{kind == "judge" for answers in layout.answers for kind in answers.all_kinds} for layout in layouts]
    for index, layout in enumerate(layouts):
        if not sides[index]:
            continue
        others = [other for other in range(len(layouts)) if other != index]
        holders = [] if layout.content else [o for o in others if layouts[o].content or not sides[o]]
        partners = holders + [other for other in others if sides[other] - sides[index]]
        if partners and all(ids[index].isdisjoint(ids[other]) for other in others):
            partner = layouts[partners[0]]
            sentence = _(
                "The case ids do not meet: none of its ids ({ids}) is in {other} ({other_ids}). "
                "Ids are text, so “007” is not “7”."
            )
            own_ids, other_ids = (listing(dict.fromkeys(one.ids), 3) for one in (layout, partner))
            flags = "--id-column HEADER, --by-line"
            raise layout.refuse(
                "ids_apart", sentence, flags, ids=own_ids, other=partner.sheet.name, other_ids=other_ids
            )
        # Of 001 to 120 and 1 to 120, some do meet; the rest would lose their clusters or their pairs.
        for other in others if partners or any(layouts[o].attributes for o in others) else ():
            if own := ids[index] - ids[other]:
                near = lookalikes(sorted(own), ids[other] - ids[index])
                if len(near) >= TELLING_IDS and len(near) * 2 > len(own):
                    sentence = _(
                        "The case ids do not meet: it has {ids} where {other} has {other_ids}. "
                        "Ids are text, so write them alike."
                    )
                    found = {"ids": listing(near, 3), "other_ids": listing(near.values(), 3)}
                    raise layout.refuse("ids_alike", sentence, "", other=layouts[other].sheet.name, **found)
        if holders and (missing := ids[index].difference(*(ids[other] for other in holders))):
            sentence = ngettext(
                "{count:,} case has labels but is in no file of cases: {ids}.",
                "{count:,} cases have labels but are in no file of cases: {ids}.",
                len(missing),
            )
            notes.append(
                FileNote.of(
                    "cases_missing", sentence, layout.sheet.name, count=len(missing), ids=listing(sorted(missing), 3)
                )
            )
