"""What an admin sees before paying. It holds case content and no label."""

import json
from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from calibration import amounts, changes, costs, prompts, questions, runs, templating, versions
from calibration.asking import Asking, Message
from calibration.models import IMPORTED, Version, VersionState
from calibration.providers import PROVIDERS
from calibration.providers.endpoint import Endpoint
from kappadesk.domain.wording import listed, quoted


@dataclass(frozen=True)
class RunPreview:
    # For the first case, without any worked examples.
    messages: list[Message]
    # Empty if the text stays in this process.
    destination: str
    estimate: costs.Estimate

    @property
    def sentence(self) -> str:
        count, estimate = self.estimate.cases, self.estimate
        if not self.destination:
            return ngettext("{count:,} case to judge.", "{count:,} cases to judge.", count).format(count=count)
        sent = ngettext("{count:,} case to send to {address}.", "{count:,} cases to send to {address}.", count)
        if estimate.price:
            cost = _("That should cost about {cost}.").format(cost=amounts.dollars(estimate.cost))
        else:
            cost = _("The cost is unknown, since no price is known.")
        return f"{sent.format(count=count, address=self.destination)} {cost}"


def preview(version: Version, limit: int | None = None) -> RunPreview:
    project = version.judge.project
    keys = questions.wanted(version, limit)
    first = project.cases_among(keys[:1]).first() or project.cases.first()
    fields = [field for field in version.fields or project.fields if field in project.fields]
    return RunPreview(
        messages=_messages(version, first.shown(fields) if first else {}),
        destination=PROVIDERS[version.provider].destination,
        estimate=costs.estimate(version, project.cases_among(keys[: costs.SAMPLE]), len(keys)),
    )


def _messages(version: Version, content: prompts.Content) -> list[Message]:
    provider = PROVIDERS[version.provider]
    if isinstance(provider, Endpoint):
        body = json.dumps(provider.question(version.model, content, version.scale), indent=1, ensure_ascii=False)
        return [{"role": "user", "content": body}]
    return Asking.of(version, with_examples=False).messages(content)


def cautions(version: Version) -> list[str]:
    """What someone about to run this version, or to rely on it, might not expect. None of it stops a run."""
    if version.provider == IMPORTED:
        return []
    found = []
    if version.state == VersionState.REPLACED:
        found.append(_("Another version is in force, so no report will speak of this one’s labels."))
    if unread := [field for field in version.judge.project.fields if version.fields and field not in version.fields]:
        sentence = _("Annotators see {fields}, which this version does not read. A new version would.")
        if version.reading:
            sentence = _("Annotators see {fields}, which this template does not name.")
        found.append(sentence.format(fields=quoted(unread)))
    if not version.reading and templating.fields_named(version.prompt, version.fields):
        found.append(_("The prompt names a field in braces, which is sent as written. Only a template is filled in."))
    if unoffered := [label for label in versions.offered(version.judge.criterion) if label not in version.offered]:
        sentence = _("The scale has gained {labels}, which this version is not offered. A new version would be.")
        found.append(sentence.format(labels=quoted(unoffered)))
    if models := runs.several_models(version):
        sentence = _("More than one model has answered for this version: {models}. Its verdict holds for none alone.")
        found.append(sentence.format(models=listed(models)))
    return found + changes.sentences(version)
