"""A version as a JSON file with which it can be run elsewhere. docs/reference/judges.md has the format."""

import json
from dataclasses import asdict
from typing import Any

from django.utils.translation import gettext as _

from calibration import changes
from calibration.asking import Asking
from calibration.models import Version
from calibration.providers import PROVIDERS
from calibration.providers.provider import Parameters
from calibration.reading_rules import Rule
from kappadesk.analysis.certification import assess_judges
from kappadesk.domain.refusal import Refusal
from labeling import log
from reports.judges.other_models import has_prompt
from reports.loading.studies import load_study

FORMAT = 1


def hand_out(version: Version, actor: str) -> str:
    """The file's text, logged. It holds no key and no address, but worked examples hold labels: see blindness."""
    check(version)
    judge = version.judge
    document = {
        "kappadesk_judge": FORMAT,
        "project": judge.project.name,
        "criterion": judge.criterion.name,
        "judge": judge.name,
        "version": version.number,
        "state": version.state,
        **_standing(version),
        **_asked(version),
    }
    log.record(judge.project, actor, "version_downloaded", **judge.in_log, version=version.number)
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def check(version: Version) -> None:
    if not has_prompt(version):
        raise Refusal("no_prompt", _("This version has no prompt here, so there is nothing to run elsewhere."))
    if version.provider not in PROVIDERS:
        PROVIDERS[version.provider].check_environment()
    if version.examples and (hidden := [each for each in version.fields if each not in version.judge.project.fields]):
        sentence = _("Its worked examples hold “{field}”, which is now hidden.")
        raise Refusal("field_hidden", sentence, field=hidden[0])


def _standing(version: Version) -> dict[str, Any]:
    loaded = load_study(version.judge.criterion, versions=[version])
    (name,) = loaded.versions
    verdict = assess_judges(loaded.study, loaded.criterion.policy, loaded.project.seed)[name].verdict
    signed = loaded.standings[name].signed if verdict == "trustworthy" else None
    return {
        "verdict": verdict,
        "simulated": loaded.project.simulated or version.judge.simulated,
        "signed": signed
        and {"report": signed.report.number, "digest": signed.report.digest, "until": signed.valid_until.isoformat()}
        | ({"conditions": [each["note"] for each in given]} if (given := signed.report.decision.conditions) else {}),
    }


def _asked(version: Version) -> dict[str, Any]:
    from calibration.providers.client import changed

    asking, provider = Asking.of(version), PROVIDERS[version.provider]
    parameters = Parameters(**version.parameters)
    # Our own format has the whole case in one place, under a name that the instructions do not use.
    whole_case = "case"
    while f"{whole_case}}}}}" in asking.system.replace(" ", ""):
        whole_case += "_"
    messages = asking.conversation(asking.system, asking.user or f"{{{{{whole_case}}}}}")
    last_run = version.runs.order_by("pk").last()
    host = parameters.host or (last_run.next_host if last_run else "")
    request = provider.request(version.model, messages, parameters, asking.schema, host)
    instead = changes.of(version)
    return {
        "vendor": provider.profile,
        "model": version.model,
        "parameters": asdict(parameters),
        "sent_instead": instead,
        "fields": version.fields,
        "fenced": None if asking.rule else whole_case,
        "messages": messages,
        "path": provider.path,
        "request": changed(request, instead),
        "labels": version.offered,
        "reading": asdict(asking.rule or Rule("json:label")),
    }
