"""One prompt on several models. Each model is a judge of its own, and so counts as tried."""

from collections.abc import Sequence
from contextlib import suppress

from django.utils.translation import gettext as _

from calibration import names, runs, versions
from calibration.models import IMPORTED, Version
from calibration.providers import PROVIDERS
from kappadesk.domain.refusal import Refusal
from labeling import locking
from reports.tuning import revisions

MOST = 20


def has_prompt(version: Version) -> bool:
    return version.provider != IMPORTED and PROVIDERS[version.provider].prompted


def enter(source: Version, models: Sequence[tuple[str, str]], actor: str) -> list[Version]:
    """For each pair of a connection and a model's id, a version that is asked what `source` is. All or none.

    Asked again, it gives the same versions.
    """
    models = list(dict.fromkeys((provider, model.strip()) for provider, model in models))
    if not has_prompt(source):
        raise Refusal("no_prompt", _("This judge has no prompt here to give to other models."))
    if not 0 < len(models) <= MOST:
        raise Refusal("model_count", _("Name 1 to {most} models."), most=MOST)
    if not revisions.labelled(source.judge.criterion).everything:
        raise Refusal("no_labels", _("People have labelled no case yet. Label some first."))
    with locking.turn(source.judge.project):
        entered = [_entered(source, provider, model, actor) for provider, model in models]
        for version in entered:
            runs.check(version)
    return entered


def run(source: Version, models: Sequence[tuple[str, str]], actor: str) -> list[Version]:
    """`enter` them, and start each on the cases that people have labelled."""
    with locking.turn(source.judge.project):
        entered = enter(source, models, actor)
        for version in entered:
            with suppress(runs.NothingToDo):
                revisions.run(version, actor, tuning_only=False)
    return entered


def _entered(source: Version, provider: str, model: str, actor: str) -> Version:
    if (provider, model) == (source.provider, source.model):
        return source
    if provider in PROVIDERS and not PROVIDERS[provider].prompted:
        raise Refusal("no_prompt", _("{provider} takes no prompt."), provider=PROVIDERS[provider].title)
    suffix = f"@{model}" if provider == source.provider else f"@{provider}:{model}"
    name = source.judge.name.partition("@")[0][: max(1, names.MAX_NAME_LENGTH - len(suffix))] + suffix
    parameters = versions.chosen_parameters(source)
    # A host serves one model.
    parameters.pop("host", None)
    asked = {each: getattr(source, each) for each in ("prompt", "system", "reading", "examples")}
    settings = asked | {"provider": provider, "model": model, "parameters": parameters}
    return versions.add_or_revise(source.judge.criterion, name, actor, **settings)[0]
