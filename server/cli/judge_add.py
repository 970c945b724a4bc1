from pathlib import Path
from typing import Any

import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from server.cli.judge_options import project_argument, say, title
from server.cli.site import open_project

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_MOST_BYTES = 2**21
_WORDING = ("prompt", "template", "system", "read", "spellings", "cut", "cut_labels")


@click.command(help=_("Add a judge. If NAME exists and anything differs, this makes its next version, as a draft."))
@project_argument
@click.argument("name")
@click.option(
    "--provider", required=True, metavar="CONNECTION", help=_("Such as openai, anthropic, deepseek or local.")
)
@click.option("--model", default="", metavar="ID", help=_("The model's id, as the provider spells it."))
@click.option(
    "--criterion", metavar="NAME", help=_("Where there are several. Without it, a judge is added for each one.")
)
@click.option("--prompt", type=_FILE, help=_("A UTF-8 file of instructions. By default they are made from the rubric."))
@click.option(
    "--template",
    type=_FILE,
    help=_("Your own user message with {{field}} in it, sent exactly; or your request as JSON. It needs --read."),
)
@click.option("--system", type=_FILE, help=_("The system message that goes before --template."))
@click.option(
    "--read",
    metavar="RULE",
    help=_("Where the reply's answer is: json:PATH, between:OPEN,CLOSE, after:PREFIX or whole."),
)
@click.option("--map", "spellings", metavar="SPELLING=LABEL", multiple=True, help=_("Read this answer as that label."))
@click.option(
    "--cut", metavar="SCORE[,SCORE...]", default="", help=_("Read scores as labels: the next label begins at each.")
)
@click.option(
    "--cut-labels", metavar="A,B", default="", help=_("The labels from low scores to high. Default: an ordinal scale.")
)
@click.option("--thinking/--no-thinking", default=None, help=_("Let the model think first. Off by default."))
@click.option("--effort", help=_("How hard to think: minimal, low, medium, high, xhigh or max."))
@click.option("--temperature", type=float, help=_("0 by default; 0.6 with thinking."))
@click.option("--max-tokens", type=int, help=_("1024 by default; 8192 with thinking."))
@click.option(
    "--structured/--no-structured",
    default=None,
    help=_("Have the server hold replies to JSON. On by default, but off for a template."),
)
@click.option(
    "--probabilities/--no-probabilities", default=None, help=_("Ask for token probabilities, as a label's confidence.")
)
@click.option("--extra", metavar="JSON", help=_("Further fields of each request, such as response_format or top_p."))
@click.option("--host", help=_("For OpenRouter: the host to use. By default, the first that answers."))
def add(project_name: str, name: str, provider: str, model: str, criterion: str | None, **given: Any) -> None:

    project = open_project(project_name)
    from calibration import versions
    from labeling import criteria, locking, log

    wording = _wording(**{option: given.pop(option) for option in _WORDING})
    stated = {option: value for option, value in given.items() if value is not None}
    parameters = wording.get("parameters", {}) | stated
    settings: dict[str, Any] = wording | {
        "provider": provider,
        "model": model,
        "parameters": parameters,
        "examples": [],
    }
    # Words of one's own ask one question. The default prompt suits every criterion.
    wanted = [criteria.named(project, criterion)] if criterion or wording["prompt"] else project.asked
    with locking.turn(project):
        added = [versions.add_or_revise(each, name, log.COMMAND_LINE, **settings) for each in wanted]
    for version, made in added:
        sentence = _("Added {version}: {provider}, {model}.") if made else _("Nothing differs from {version}.")
        say(sentence.format(version=title(version), provider=provider, model=version.model))
    if any(made for _version, made in added):
        _advise(provider, added[0][0].model)


def _wording(
    prompt: Path | None,
    template: Path | None,
    system: Path | None,
    read: str | None,
    spellings: tuple[str, ...],
    cut: str,
    cut_labels: str,
) -> dict[str, Any]:
    from calibration import reading_rules, template_files

    if template is None:
        if system or read or spellings or cut or cut_labels:
            raise click.UsageError(_("--system, --read, --map and the cuts belong to --template."))
        return {"prompt": _text_of(prompt) if prompt else "", "system": "", "reading": {}}
    if prompt:
        raise click.UsageError(_("Give either --prompt or --template."))
    wording = template_files.settings_in(_text_of(template), is_json=template.suffix.lower() == ".json")
    wording |= {"system": _text_of(system)} if system else {}
    typed = reading_rules.typed(read or "", spellings, cut, cut_labels.split(",") if cut_labels else [])
    stated = {part: value for part, value in typed.items() if value}
    return wording | {"reading": typed | wording.get("reading", {}) | stated}


def _text_of(path: Path) -> str:
    """With its line ends as they are."""
    with path.open("rb") as file:
        content = file.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise Refusal("bad_prompt", _("{path} is too large to be a prompt."), path=path)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal("not_utf8", _("{path} is not UTF-8 text. Save it as UTF-8."), path=path) from None
    if not text.strip():
        raise Refusal("empty_prompt", _("{path} is empty. Leave it out to use the rubric."), path=path)
    return text


def _advise(provider: str, model: str) -> None:
    from calibration.providers import PROVIDERS

    service = PROVIDERS[provider]
    if alias := service.alias_of(model):
        say(_("“{model}” is an alias: {alias} answers for it.").format(model=model, alias=alias), err=True)
    if service.lacks:
        say(_("Before it can run: {step}").format(step=service.lacks), err=True)
    elif service.lists_models:
        from calibration.providers.client import advice_on

        say(advice_on(service, model)[1], err=True)
