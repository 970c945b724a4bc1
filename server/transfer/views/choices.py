"""The preview's controls for each file, column, criterion and spelling, which no fixed form can list.

A control's name is a JSON array: its option, then the sheet and the column, or the criterion, or the spelling and
perhaps its criterion.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN, Scale, fold
from kappadesk.files import Options
from kappadesk.files.columns import BESIDE, KINDS, ColumnRole, parse_role, role_names
from kappadesk.files.preview import ColumnPreview, CriterionPreview, Preview, SheetPreview, Spelling
from labeling.amounts import things
from server.transfer.views.forms import ORDERS, items, scores

Choices = Mapping[str, str]
# The roles that can be given under a name of the user's own.
_NAMED = ("human", "judge", "truth", "tag")
# Those that can be given a criterion.
_OF_A_CRITERION = (*KINDS, *BESIDE)
_OWN_CHOICES = ("skip", "scale", "order", "cut", "cut_labels")
_LAYOUT = ("header_row", "transpose")


class Control(NamedTuple):
    name: str
    value: str
    # For a select: pairs of a value and its title.
    options: list[tuple[str, str]] = []


def name_of(option: str, *about: str) -> str:
    return json.dumps([option, *about])


def _kinds() -> dict[str, str]:
    return {
        "": _("As its headers say"),
        "human": _("A person’s labels"),
        "judge": _("A judge’s labels"),
        "truth": _("The truth"),
        "cases": _("Cases only, with no labels"),
        "skip": _("Nothing: leave it out"),
    }


def _parsed(choices: Choices) -> Iterator[tuple[list[str], str]]:
    for name, value in choices.items():
        try:
            parts = json.loads(name) if name.startswith('["') else []
        except ValueError:
            continue
        if len(parts) > 1 and all(isinstance(part, str) for part in parts):
            yield parts, value


def merged(earlier: Choices, sent: Choices) -> dict[str, str]:
    """The choices after the form was sent.

    A spelling keeps its label while an error hides its control. A column's role goes when its sheet is read another
    way round or from another row, because the column does.
    """
    choices = {name_of(*parts): value for parts, value in _parsed(earlier) if parts[0] == "spelling"} | dict(sent)
    for (option, sheet, *rest), value in _parsed(sent):
        if option in ("column", "name", "about") and any(
            earlier.get(name_of(each, sheet), "") != sent.get(name_of(each, sheet), "") for each in _LAYOUT
        ):
            choices.pop(name_of(option, sheet, *rest), None)
        elif option == "path" and value.strip():
            choices[name_of("column", sheet, value.strip())] = sent.get(name_of("path_role", sheet), "content")
    return choices


def applied(choices: Choices, options: Options) -> Options:
    """`options` with these choices. The files' own readers refuse a role or a column that does not exist."""
    spellings, own = {}, [(parts, value) for parts, value in _parsed(choices) if value.strip()]
    for parts, value in own:
        match parts:
            case ["spelling", text]:
                # The value is "=" and the label, which is empty to leave the spelling out.
                spellings[text] = value[1:]
            case ["spelling", text, criterion]:
                mapped = {**options.choices_for(criterion).spellings, text: value[1:]}
                options = options.with_criterion(criterion, spellings=mapped)
            case ["skip", criterion]:
                options = options.with_criterion(criterion, skip=True)
            case ["scale", criterion]:
                options = options.with_criterion(criterion, scale=Scale(items(value)))
            case ["order", criterion] if value in ("ordinal", "nominal"):
                options = options.with_criterion(criterion, **{value: True})
            case ["cut", criterion]:
                options = options.with_criterion(criterion, cut=_cut(value))
            case ["cut_labels", criterion]:
                options = options.with_criterion(criterion, cut_labels=items(value))
            case ["kind", sheet] if value in _kinds():
                options = options.with_file(sheet, kind=value)
            case ["rater", sheet]:
                options = options.with_file(sheet, rater=value.strip())
            case ["header_row", sheet] if value.isdecimal() and len(value) < 6:
                options = options.with_file(sheet, header_row=int(value))
            case ["transpose", sheet]:
                options = options.with_file(sheet, transpose=True)
            case ["column", sheet, key]:
                options = options.with_file(sheet, [(key, value)])
    for parts, value in own:
        match parts:
            case ["name", sheet, key, role] if (role := choices.get(name_of("column", sheet, key)) or role) in _NAMED:
                options = options.with_file(sheet, [(key, f"{role}:{value.strip()}")])
    for parts, value in own:
        match parts:
            case ["about", sheet, key, role, *found]:
                chosen = options.for_file(sheet).columns.get(key)
                # The criterion that the header names is filled in, and is no choice by itself.
                if (chosen or [value.strip()] != found) and (chosen or role).partition(":")[0] in _OF_A_CRITERION:
                    options = options.with_file(sheet, [(key, f"{value.strip()}/{chosen or role}")])
    return replace(options, spellings=spellings)


def _cut(text: str) -> Any:
    try:
        return scores(text)
    except ValidationError as error:
        raise Refusal("bad_cut", "{sentence}", sentence=error.messages[0]) from None


def of_options(options: Options, sheets: list[SheetPreview]) -> dict[str, str]:
    """The choices that `applied` would turn into these options."""
    choices = {name_of("spelling", text): f"={label}" for text, label in options.spellings.items()}
    for name, one in options.criteria.items():
        choices |= {name_of("spelling", text, name): f"={label}" for text, label in one.spellings.items()}
        typed = {"skip": "on" * one.skip, "order": "ordinal" * one.ordinal or "nominal" * one.nominal}
        typed |= {
            "cut": one.cut if one.cut == "auto" else ", ".join(map(str, one.cut)),
            "cut_labels": ", ".join(one.cut_labels),
        }
        choices |= {name_of(option, name): value for option, value in typed.items() if value}
    columns = [(sheet, key, role) for sheet, own in options.files.items() for key, role in own.columns.items()]
    for key, role in options.columns.items():
        having = [sheet for sheet in sheets if fold(key) in (fold(column.key) for column in sheet.columns)]
        columns += [(sheet.name, key, role) for sheet in having or sheets[:1]]
    for sheet, key, role in columns:
        if (parsed := parse_role(role)) and parsed.criterion:
            choices[name_of("about", sheet, key, parsed.name)], role = (
                parsed.criterion,
                str(parsed._replace(criterion="")),
            )
        kind, _colon, owner = role.partition(":")
        choices[name_of("column", sheet, key)] = kind if kind in _NAMED else role
        if owner and kind in _NAMED:
            choices[name_of("name", sheet, key, kind)] = owner
    for sheet, own in options.files.items():
        row = "" if own.header_row is None else str(own.header_row)
        given = {"kind": own.kind or "", "rater": own.rater, "header_row": row, "transpose": "on" * own.transpose}
        choices |= {name_of(option, sheet): value for option, value in given.items()}
    return choices


def sheets(choices: Choices, preview: Preview, files: list[str], shown: dict[str, bool]) -> Iterator[dict[str, Any]]:
    """Each sheet with its controls. A file that gave no sheet to map still gets those for a whole file."""
    unread = [file for file in files if not any(sheet.name.startswith(file) for sheet in preview.sheets)]
    for sheet in [*preview.sheets, *(SheetPreview(file, 0, [], None, []) for file in unread)]:
        controls = {option: _control(choices, option, sheet.name) for option in ("kind", "rater", *_LAYOUT)}
        yield {
            "sheet": sheet,
            "columns": [_column(choices, sheet.name, column, shown) for column in sheet.columns],
            "chosen": any(control.value for control in controls.values()),
            **controls,
            "kind": controls["kind"]._replace(options=list(_kinds().items())),
            "path": Control(name_of("path", sheet.name), ""),
            "path_role": Control(name_of("path_role", sheet.name), "content", list(role_names().items())),
        }


def showing(preview: Preview, field: str) -> str:
    """As JSON, the choices that show this field to annotators. Empty if no column has its name."""
    having = [sheet.name for sheet in preview.sheets if any(column.key == field for column in sheet.columns)]
    return json.dumps({name_of("column", sheet, field): "content" for sheet in having}) if having else ""


def _control(choices: Choices, option: str, *about: str) -> Control:
    return Control(name_of(option, *about), choices.get(name_of(option, *about), ""))


def _column(
    choices: Choices, sheet: str, column: ColumnPreview, shown: dict[str, bool]
) -> tuple[ColumnPreview, Control, Control | None, Control | None]:
    """Until the files can be read, it is not known which fields will be `shown`."""
    titles, select = role_names(), _control(choices, "column", sheet, column.key)
    guess = titles.get(column.guess.name, column.guess.name)
    if column.guess.name == "content" and not column.guess.declared:
        if not shown:
            guess = _("Part of the case")
        elif not shown.get(column.guess.owner, True):
            guess = titles["hidden"]
    # Choosing what was guessed is a choice too: it overrules the tests that hide a column, and answers a question.
    options = [("", _("{role} (as found)").format(role=guess)), *titles.items()]
    options += [(select.value, select.value)] * (select.value not in ("", *titles))
    named = _control(choices, "name", sheet, column.key, column.role.name) if column.role.name in _NAMED else None
    about = None
    if column.role.name in _OF_A_CRITERION and (column.role.name in KINDS or column.role.criterion):
        found = [column.guess.criterion] * bool(column.guess.criterion)
        role = column.guess if column.guess.name == column.role.name else ColumnRole(column.role.name)
        about = Control(
            name_of("about", sheet, column.key, str(role._replace(criterion="")), *found), column.role.criterion
        )
    return column, select._replace(options=options), named, about


def criteria(choices: Choices, preview: Preview, options: Options) -> Iterator[dict[str, Any]]:
    """Each criterion with its controls. Where there is only one, the form's own fields are those."""
    several = len(preview.criteria) > 1
    for one in preview.criteria:
        controls = {option: _control(choices, option, one.name) for option in _OWN_CHOICES}
        controls["order"] = controls["order"]._replace(options=[(value, str(title)) for value, title in ORDERS])
        yield {
            "criterion": one,
            "counts": things(one.counts),
            "known": one.name in options.known,
            "open": any(control.value for control in controls.values())
            or (preview.error and preview.error.criterion == one.name),
            "spellings": (spellings := list(_spellings(choices, one, [one.name] * several))),
            "all_plain": all(found.label == found.text and not control.value for found, _uses, control in spellings),
            **controls,
        }


def _spellings(choices: Choices, one: CriterionPreview, scope: list[str]) -> Iterator[tuple[Spelling, str, Control]]:
    scale = one.scale or Scale(())
    labels = [
        *((f"={label}", label) for label in scale.labels),
        (f"={UNKNOWN}", _("can’t tell")),
        (f"={NOT_APPLICABLE}", _("does not apply")),
        ("=", _("Leave out")),
    ]
    mapped = {
        fold(parts[1]): value
        for parts, value in _parsed(choices)
        if parts[0] == "spelling" and value and parts[2:] == scope
    }
    for spelling in one.spellings:
        value = choices.get(name_of("spelling", spelling.text, *scope)) or mapped.get(fold(spelling.text), "")
        # The scale may have been typed in another letter case since.
        if label := value[1:] and scale.match(value[1:]):
            value = f"={label}"
        options = [("", _unmapped(spelling)), *labels]
        options += [(value, value[1:])] * (value not in dict(options))
        yield spelling, things(spelling.counts), Control(name_of("spelling", spelling.text, *scope), value, options)


def _unmapped(spelling: Spelling) -> str:
    if spelling.label is None:
        return _("A disagreement") if set(spelling.counts) == {"judge"} else _("Choose a label")
    return _("{label} (as found)").format(label=spelling.label or _("No label"))
