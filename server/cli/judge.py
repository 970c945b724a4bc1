from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line, visible
from server.cli.site import open_project
from server.cli.waiting import see_through

if TYPE_CHECKING:
    from calibration.models import Run, Version


def _say(sentence: object, *, err: bool = False) -> None:
    """Names, ids and providers' messages are other people's text, which must not act on the terminal."""
    click.echo(one_line(str(sentence)), err=err)


@click.group(help=_("Add judges and run them."))
def judge() -> None:
    pass


@judge.command(help=_("Add a judge. If NAME exists and anything differs, this makes its next version."))
@click.argument("project_name", metavar="PROJECT")
@click.argument("name")
@click.option(
    "--provider", required=True, metavar="CONNECTION", help=_("Such as openai, anthropic, deepseek or local.")
)
@click.option("--model", default="", metavar="ID", help=_("The model's id, as the provider spells it."))
@click.option(
    "--prompt",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help=_("A UTF-8 file of instructions. By default they are made from the rubric."),
)
@click.option("--thinking/--no-thinking", default=None, help=_("Let the model think first. Off by default."))
@click.option("--temperature", type=float, help=_("0 by default; 0.6 with thinking."))
@click.option("--max-tokens", type=int, help=_("1024 by default; 8192 with thinking."))
@click.option(
    "--structured/--no-structured", default=None, help=_("Have the server hold replies to JSON. On by default.")
)
@click.option("--host", help=_("For OpenRouter: the host to use. By default, the first that answers."))
def add(project_name: str, name: str, provider: str, model: str, prompt: Path | None, **given: Any) -> None:

    project = open_project(project_name)
    from calibration import versions
    from calibration.providers import PROVIDERS
    from labeling import log

    try:
        text = prompt.read_text(encoding="utf-8-sig") if prompt else ""
    except UnicodeDecodeError:
        raise Refusal("not_utf8", _("{path} is not UTF-8 text. Save it as UTF-8."), path=prompt) from None
    if prompt and not text.strip():
        raise Refusal("empty_prompt", _("{path} is empty. Leave --prompt out to use the rubric."), path=prompt)
    parameters = {option: value for option, value in given.items() if value is not None}
    settings: dict[str, Any] = {"provider": provider, "model": model, "prompt": text, "parameters": parameters}
    if existing := project.judges.filter(name=name.strip()).first():
        try:
            version = versions.new_version(existing, log.COMMAND_LINE, examples=[], **settings)
        except versions.Unchanged as unchanged:
            _say(unchanged)
            return
    else:
        version = versions.add_judge(project.criterion, name, log.COMMAND_LINE, **settings)
    _say(
        _("Added {version}: {provider}, {model}.").format(version=version.title, provider=provider, model=version.model)
    )
    service = PROVIDERS[provider]
    if alias := service.alias_of(version.model):
        _say(_("“{model}” is an alias: {alias} answers for it.").format(model=version.model, alias=alias), err=True)
    if service.lacks:
        _say(_("Before it can run: {step}").format(step=service.lacks), err=True)
    elif service.lists_models:
        from calibration.providers.client import advice_on

        _say(advice_on(service, version.model)[1], err=True)


@judge.command(
    help=_(
        "Run the latest version of a judge on the cases that it has not labelled, and wait for it.\n\nExits 0 "
        "when every case has a label or a listed failure, and 1 if the run stopped or the version has no "
        "label."
    )
)
@click.argument("project_name", metavar="PROJECT")
@click.argument("name")
@click.option(
    "--limit", type=click.IntRange(1, 10**9), help=_("Only the first N cases: labelled ones, then the queue's next.")
)
@click.option("--concurrency", type=click.IntRange(1), help=_("Calls in flight at once."))
@click.option(
    "--cap", type=float, help=_("The most that the run may cost, in US dollars. By default 3 × the estimate.")
)
@click.option(
    "--token-cap", type=int, help=_("The most tokens for calls that have no price. By default 3 × the estimate.")
)
@click.option(
    "--dry-run", is_flag=True, help=_("Show the prompt, where it would go and what it should cost; send nothing.")
)
def run(project_name: str, name: str, limit: int | None, dry_run: bool, **options: Any) -> None:

    project = open_project(project_name)
    from calibration import previews, runs
    from calibration.models import IMPORTED

    found = project.judges.filter(name=name).first()
    if found is None:
        if known := ", ".join(project.judges.order_by("name").values_list("name", flat=True)):
            sentence = _("{project} has no judge “{name}”. Its judges are: {known}.")
        else:
            sentence = _("{project} has no judge “{name}”. Add one with `kappadesk judge add`.")
        raise Refusal("no_such_judge", sentence, project=project.slug, name=one_line(name), known=one_line(known))
    version = found.latest
    if version.provider == IMPORTED or not dry_run:
        runs.check(version)
    preview = previews.preview(version, limit)
    for sentence in [*previews.cautions(version), *([preview.sentence] if preview.estimate.cases else [])]:
        _say(sentence, err=True)
    if dry_run:
        click.echo(visible(f"{preview.system}\n\n{preview.user}"))
        return
    try:
        started = _start(version, limit, options)
    except runs.NothingToDo as nothing:
        _say(nothing)
        return
    if not preview.estimate.price:
        _say(_("Calls that state no cost are capped at {tokens:,} tokens.").format(tokens=started.token_cap), err=True)
    see_through(started)
    _sum_up(started)


def _start(version: "Version", limit: int | None, options: dict[str, Any]) -> "Run":
    """Join the run that is under way, resume the one that ended early, or start one."""
    from calibration import runs
    from calibration.models import Purpose, State
    from labeling import locking, log

    # One transaction: a command that is refused, or has nothing to do, leaves a run under way as it was.
    with locking.turn(version.judge.project):
        earlier = version.runs.filter(purpose=Purpose.LABEL, state=State.RUNNING).first()
        if earlier:
            if limit == earlier.limit and all(options[name] in (None, getattr(earlier, name)) for name in options):
                return earlier
            runs.cancel(earlier, log.COMMAND_LINE)
        begin = runs.start if earlier else runs.start_or_resume
        run = begin(version, log.COMMAND_LINE, limit=limit, reserved=True, **options)
    if earlier:
        _say(_("A run with other options was under way. This one takes its place."), err=True)
    return run


def _sum_up(run: "Run") -> None:
    """Raises Refusal if the run ended early, or its version has no label."""
    from calibration import amounts, runs
    from calibration.models import State

    cost = amounts.cost(run.cost, run.unpriced_tokens)
    sentence = _("{version}: {labelled:,} of {total:,} cases labelled, {failed:,} failed, cost {cost}.")
    _say(
        sentence.format(version=run.version.title, labelled=run.labelled, total=run.total, failed=run.failed, cost=cost)
    )
    for cause, count, example in runs.causes(run):
        detail = _("For one of them: {detail}").format(detail=example) if example and count > 1 else example
        _say(f"{count:>7,}  {cause} {detail}".rstrip())
    if run.state == State.CANCELLED:
        raise Refusal("cancelled", _("The run was cancelled. The same command resumes it."))
    if run.state != State.FINISHED:
        sentence = {
            "cap": _("{why} The same command with a higher --cap resumes it."),
            "token_cap": _("{why} The same command with a higher --token-cap resumes it."),
        }.get(run.reason.get("code"), _("{why} The same command resumes it."))
        raise Refusal("stopped", sentence, why=one_line(run.note))
    if run.failed:
        _say(_("The same command retries the failures alone."), err=True)
        if not run.version.labels.exists():
            raise Refusal("no_label", _("No case got a label."))
