"""The options for reading files, which `assess` and `import` share, and how they word what a reading says."""

import functools
import io
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from kappadesk.domain.messages import gettext as _

if TYPE_CHECKING:
    from kappadesk.files import Dataset, Options

# Between the name of a file, a sheet or a criterion and what applies to it alone.
_ONLY = "::"
_KINDS = ("human", "judge", "truth", "cases", "skip")


def _pairs(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    for value in values:
        if "=" not in value:
            raise click.BadParameter(_("Write it as {form}.").format(form=parameter.metavar))
    return dict(value.rsplit("=", 1) for value in values)


_OPTIONS = [
    click.option(
        "--criterion",
        metavar="NAME",
        default="",
        help=_("Read only this criterion. Labels that name none are its own."),
    ),
    click.option("--skip-criterion", metavar="NAME", multiple=True, help=_("Leave this criterion's labels out.")),
    click.option(
        "--scale",
        metavar="A,B,C",
        multiple=True,
        help=_(
            "The labels, in order. Default: the human and truth labels found. "
            "Here and in --map, --cut and --cut-labels, CRITERION:: in front means that criterion alone."
        ),
    ),
    click.option("--ordinal", is_flag=True, help=_("The labels are ordered, so a near miss counts for less.")),
    click.option("--nominal", is_flag=True, help=_("Labels that are numbers are codes for classes, not grades.")),
    click.option("--ordinal-criterion", metavar="NAME", multiple=True, help=_("As --ordinal, for one criterion.")),
    click.option("--nominal-criterion", metavar="NAME", multiple=True, help=_("As --nominal, for one criterion.")),
    click.option(
        "--id-column",
        metavar="COLUMN",
        multiple=True,
        help=_(
            "The column of case ids; repeat it for an id of several. A COLUMN is a header, a dotted path into "
            "JSON, or '#3' for the third; FILE::COLUMN means it in that file or sheet alone."
        ),
    ),
    click.option("--human-column", metavar="COLUMN", multiple=True, help=_("A column of one person's labels.")),
    click.option("--judge-column", metavar="COLUMN", multiple=True, help=_("A column of one judge's labels.")),
    click.option(
        "--column",
        metavar="COLUMN=ROLE",
        multiple=True,
        callback=_pairs,
        help=_("Any column's role: content (shown), hidden, ignore, truth, human:NAME, judge:NAME, cluster and so on."),
    ),
    click.option(
        "--role",
        metavar="FILE=KIND[:NAME]",
        multiple=True,
        callback=_pairs,
        help=_(
            "Whose labels a file or a sheet holds, whatever its headers say: human, judge or truth; cases; or skip."
        ),
    ),
    click.option(
        "--kind",
        type=click.Choice(["human", "judge", "truth"]),
        help=_("Whose the labels are, if a file does not say."),
    ),
    click.option(
        "--judge-raters",
        metavar="A,B",
        help=_("The names in a column of raters that are judges. The others are people."),
    ),
    click.option(
        "--map",
        "spellings",
        metavar="SPELLING=LABEL",
        multiple=True,
        callback=_pairs,
        help=_("Read a stray spelling as a label; with no label, leave it out."),
    ),
    click.option(
        "--cut",
        metavar="SCORE[,SCORE...]",
        multiple=True,
        help=_("Read a judge's scores as labels: the next label begins at each. 'auto' chooses them on some cases."),
    ),
    click.option(
        "--cut-labels",
        metavar="A,B",
        multiple=True,
        help=_("The labels from low scores to high. Default: the scale's order."),
    ),
    click.option("--question", metavar="NAME", default="", help=_("Only this question, scorer or metric of a tool's.")),
    click.option("--judge-model", metavar="ID", default="", help=_("The model that gave the judge's labels.")),
    click.option(
        "--judge-prompt",
        metavar="FILE",
        type=click.Path(exists=True, dir_okay=False),
        help=_("A text file with the prompt that the judge had."),
    ),
    click.option("--sheet", metavar="NAME", default="", help=_("The one sheet of a workbook to read.")),
    click.option("--header-row", metavar="[FILE::]N", multiple=True, help=_("The header's row, or 'none'.")),
    click.option("--transpose", is_flag=True, help=_("Each row is a rater, and each column a case.")),
    click.option("--transpose-file", metavar="FILE", multiple=True, help=_("Transpose only this file or sheet.")),
    click.option("--group", is_flag=True, help=_("The rows that share a case id become that case's table.")),
    click.option("--by-line", is_flag=True, help=_("Pair the files' rows by their order. Each must have as many.")),
    click.option("--make-ids", is_flag=True, help=_("Make ids from the content, for rows that have none.")),
    click.option("--encoding", metavar="NAME", default="", help=_("The files' encoding, if it is guessed wrongly.")),
    click.option(
        "--keep",
        type=click.Choice(["first", "last"]),
        help=_("Langfuse: which score stands, where a rater gave one case several."),
    ),
    click.option(
        "--no-predictions", is_flag=True, help=_("Label Studio's CSV or JSON-MIN: annotators saw no predictions.")
    ),
    click.option(
        "--normal-accounts", type=click.IntRange(0), metavar="N", help=_("AMLSim: normal accounts to sample.")
    ),
]
# Those that are the field of `Options` with the same name.
_SWITCHES = ("ordinal", "nominal", "transpose", "group", "by_line", "make_ids", "no_predictions")
_VALUES = ("kind", "question", "keep", "sheet", "encoding", "normal_accounts", "criterion", "judge_model")


def file_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the reading options to a command, which receives them as one argument, `options`.

    A FileError ends the command with status 1, the options that settle it, and if possible a command that works.
    """

    @functools.wraps(command)
    def with_options(*args: Any, **given: Any) -> Any:
        from kappadesk.files import FileError

        try:
            options = _options(given)
        except FileError as error:
            raise click.ClickException(worded(error)) from None
        try:
            return command(*args, options=options, **given)
        except FileError as error:
            message, asked = worded(error), error.options or options
        raise click.ClickException("\n".join(filter(None, [message, _better_command(asked)])))

    for option in reversed(_OPTIONS):
        with_options = option(with_options)
    return with_options


def _options(given: dict[str, Any]) -> "Options":
    """Take the reading options out of a command's arguments."""
    from dataclasses import replace
    from pathlib import Path

    from kappadesk.files import CriterionOptions, File, Options
    from kappadesk.files.sources import text_stream

    options = Options(**{name: given.pop(name) for name in (*_SWITCHES, *_VALUES)})
    options = replace(options, judge_raters=_items(given.pop("judge_raters")))
    if prompt := given.pop("judge_prompt"):
        data = io.BytesIO(File(prompt, Path(prompt)).read())
        options = replace(options, judge_prompt=text_stream(prompt, data, "", []).read())
    for criterion, choices in _by_criterion(given).items():
        options = options.with_criterion(criterion, **choices) if criterion else replace(options, **choices)
    orders: list[Options | CriterionOptions] = [options, *options.criteria.values()]
    if any(own.ordinal and own.nominal for own in orders):
        raise click.UsageError(_("Give --ordinal or --nominal, not both."))
    roles = dict.fromkeys(given.pop("id_column"), "case_id")
    for kind in ("human", "judge"):
        roles |= dict.fromkeys(given.pop(f"{kind}_column"), kind)
    for name, role in (roles | given.pop("column")).items():
        file, _only, column = name.rpartition(_ONLY)
        options = (
            options.with_file(file, [(column, role)])
            if file
            else replace(options, columns={**options.columns, column: role})
        )
    for file, role in given.pop("role").items():
        kind, _colon, rater = role.partition(":")
        if kind not in _KINDS:
            raise click.BadParameter(
                _("Write it as {form}.").format(form="FILE=" + "|".join(_KINDS)), param_hint="--role"
            )
        options = options.with_file(file, kind=kind, rater=rater.strip())
    for value in given.pop("header_row"):
        file, _only, row = value.rpartition(_ONLY)
        if not (row.lower() == "none" or (row.isdecimal() and len(row) < 6)):
            raise click.BadParameter(
                _("Write it as {form}.").format(form="3, none, FILE::3"), param_hint="--header-row"
            )
        number = int(row) if row.isdecimal() else 0
        options = options.with_file(file, header_row=number) if file else replace(options, header_row=number)
    for file in given.pop("transpose_file"):
        options = options.with_file(file, transpose=True)
    return options


def _by_criterion(given: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Take out the options that can be one criterion's. Those for all are under the empty name."""
    from kappadesk.domain.scale import Scale

    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for choice in ("skip", "ordinal", "nominal"):
        for criterion in filter(None, given.pop(f"{choice}_criterion")):
            found[criterion][choice] = True
    for choice, parse in (("scale", lambda text: Scale(_items(text))), ("cut", _cut), ("cut_labels", _items)):
        for value in given.pop(choice):
            criterion, _only, text = value.rpartition(_ONLY)
            found[criterion][choice] = parse(text)
    for spelling, label in given.pop("spellings").items():
        criterion, _only, text = spelling.rpartition(_ONLY)
        found[criterion].setdefault("spellings", {})[text] = label
    return found


def _cut(text: str) -> tuple[float, ...] | str:
    try:
        return text if text == "auto" else tuple(map(float, _items(text)))
    except ValueError:
        form = "0.5, 2.5,3.5, auto"
        raise click.BadParameter(_("Write it as {form}.").format(form=form), param_hint="--cut") from None


def _items(text: str | None) -> tuple[str, ...]:
    return () if text is None else tuple(item.strip() for item in text.split(","))


def _flags(options: "Options") -> Iterator[tuple[str, ...]]:
    """The options that `repair` may add, as they are typed."""
    names = {"case_id": "--id-column", "human": "--human-column", "judge": "--judge-column"}
    scoped = [(f"{file}{_ONLY}", own.columns) for file, own in options.files.items()]
    for prefix, columns in [("", options.columns), *scoped]:
        for column, role in columns.items():
            yield (names[role], prefix + column) if role in names else ("--column", f"{prefix}{column}={role}")
    for file, own in options.files.items():
        if own.kind:
            yield "--role", f"{file}={own.kind}" + (f":{own.rater}" if own.rater else "")
        if own.transpose:
            yield "--transpose-file", file
    yield from ((f"--{name.replace('_', '-')}",) for name in _SWITCHES if getattr(options, name))
    yield from ((f"--{name}", getattr(options, name)) for name in ("kind", "question") if getattr(options, name))
    if options.judge_raters:
        yield "--judge-raters", ",".join(options.judge_raters)
    for criterion, choices in options.criteria.items():
        yield from ((f"--{n}-criterion", criterion) for n in ("skip", "ordinal", "nominal") if getattr(choices, n))
    each: dict[str, Any] = {"": options, **{name + _ONLY: own for name, own in options.criteria.items()}}
    for prefix, choices in each.items():
        yield from (("--map", f"{prefix}{spelling}={label}") for spelling, label in choices.spellings.items())
        if choices.cut:
            yield "--cut", prefix + ("auto" if choices.cut == "auto" else ",".join(f"{x:g}" for x in choices.cut))
        if choices.cut_labels:
            yield "--cut-labels", prefix + ",".join(choices.cut_labels)


def _typed(context: click.Context) -> Iterator[str]:
    """The running command, word by word."""
    yield from ("kappadesk", *context.command_path.split()[-1:])
    given = [
        p for p in context.command.params if context.get_parameter_source(p.name or "") is ParameterSource.COMMANDLINE
    ]
    for parameter in sorted(given, key=lambda parameter: isinstance(parameter, click.Option)):
        value = context.params[parameter.name or ""]
        values = [f"{key}={item}" for key, item in value.items()] if isinstance(value, dict) else value
        for one in values if parameter.multiple else [values]:
            yield from parameter.opts[:1] if isinstance(parameter, click.Option) else ()
            yield from () if one is True else map(str, one if isinstance(one, tuple) else [one])


def _better_command(options: "Options") -> str:
    """The whole command with which the files can be read, if one can be found."""
    from kappadesk.domain.text import one_line
    from kappadesk.files import repair

    context = click.get_current_context()
    paths = next(context.params[p.name or ""] for p in context.command.params if p.nargs == -1)
    better = repair.suggest(paths, options, pairs=context.command.name == "assess")
    if better is None:
        return ""
    had = set(_flags(options))
    added = [word for flag in _flags(better) if flag not in had for word in flag]
    command = one_line(shlex.join([*_typed(context), *added]))
    return _("This would read the files. It is a guess, so check that it says what you mean:") + f"\n  {command}"


def worded(message: object) -> str:
    """A note or an error with the options that settle it."""
    flags = getattr(message, "flags", "")
    return _("{sentence} ({flags})").format(sentence=message, flags=flags) if flags else str(message)


def tell(dataset: "Dataset", notes: Iterable[str] | None = None) -> None:
    """Print the notes, and what annotators will and will not see, on standard error."""
    from kappadesk.files.errors import listing

    _print(dataset.notes if notes is None else notes)
    if dataset.shown:
        click.echo(_("Annotators will see: {fields}.").format(fields=listing(dataset.shown, 30)), err=True)
    _tell_hidden(dataset)


def _tell_hidden(dataset: "Dataset") -> None:
    from kappadesk.files.errors import listing

    if dataset.hidden:
        sentence = _("Hidden, as they may give the answer away: {fields}. To show one, choose it. ({flags})")
        click.echo(sentence.format(fields=listing(dataset.hidden, 30), flags="--column HEADER=content"), err=True)


def _print(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(_("Note: {note}").format(note=worded(note)), err=True)


def read_files(paths: Sequence[str], options: "Options") -> "Dataset":
    """Read the files to report on them, with notes on standard error."""
    from kappadesk.files import read

    dataset = read(paths, options, need_labels=True)
    _print(dataset.notes)
    _tell_hidden(dataset)
    if dataset.lacks_a_side and dataset.fields and (command := _better_command(options)):
        _print([_("The files gave no pair of a judge’s label and a reference.")])
        click.echo(command, err=True)
    return dataset
