"""Freezing a report, and handing out its file."""

import json
import secrets
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from calibration import changes
from calibration.models import Version
from kappadesk.audit import frozen, seal, verification
from kappadesk.audit.frozen import Document, ReportOptions
from kappadesk.domain.raters import RESERVED_NAMES
from kappadesk.domain.refusal import Refusal
from kappadesk.study.study import Study
from labeling import locking, log
from labeling.models import Case, Project, Rubric
from reports.loading import cache
from reports.loading.studies import Loaded, load_study
from reports.models import FrozenFile, FrozenReport, FrozenVerdict, SamplingPlan, SealSecret
from reports.sampling import alarms
from reports.signoff.staleness import SignOffs, Stale
from reports.verdicts import record

_PAGE_CASES = 500


def key() -> seal.Key:
    """The site's key. A migration stores its secret; whoever deletes that row gets a new key."""
    stored, _new = SealSecret.objects.get_or_create(pk=1, defaults={"secret": secrets.token_hex(32)})
    return seal.Key(stored.secret)


def freeze(project: Project, actor: str, options: ReportOptions | None = None) -> FrozenReport:
    """Store today's report on every judge, or on the one named, for good. It spends no case."""
    options = options or ReportOptions(project.seed)
    alarms.keep(project)
    loaded = load_study(project.criterion, None if options.judge in RESERVED_NAMES else options.judge)
    project, now = loaded.project, timezone.now()
    if not loaded.versions:
        raise Refusal("no_verdict", _("There is no verdict to freeze yet. Run a judge, or upload its labels."))
    rubric, sign_offs, policy = loaded.criterion.rubric, SignOffs(loaded.criterion), loaded.criterion.policy
    terms = {name: sign_offs.renewal(version, now, policy.valid_days) for name, version in loaded.versions.items()}
    # A stale judge settles no comparison until someone has signed its renewal, so that is frozen as it reads today.
    study = loaded.study if options.compare else _as_renewed(loaded, terms)
    number = _next_number(project)
    about = {
        "project": project.name,
        "number": number,
        "frozen_at": now.isoformat(),
        "frozen_by": actor,
        "rubric": _rubric(rubric),
        "fields": project.fields,
        "sampling": _sampling(project, study),
        "record": [{"name": fact[0], "text": fact[1]} for fact in record.facts(loaded, sign_off=False)],
        "case_hashes": _case_hashes(project),
    }
    content = frozen.compose(
        study,
        policy,
        options,
        {name: standing.evidence for name, standing in loaded.standings.items()},
        {name: _judge(loaded, name, terms[name][0]) for name in loaded.versions},
        about,
    )
    document = frozen.sealed(content, key())
    text = json.dumps(document)
    # What is frozen must verify, and a sampling plan may have been replaced since the labels were read.
    replanned = any(verification.sampling(document))

    with locking.turn(project) as current:
        read = (loaded.pool.revision, rubric, number)
        if replanned or read != (cache.revision(current), current.criterion.rubric, _next_number(project)):
            sentence = _("The project changed while the report was being frozen. Freeze it again.")
            raise Refusal("changed_meanwhile", sentence)
        report = FrozenReport.objects.create(
            project=project, number=number, digest=document["digest"], rubric=rubric.number, author=actor, created=now
        )
        FrozenFile.objects.create(report=report, text=text)
        FrozenVerdict.objects.bulk_create(
            _verdict(report, loaded.versions[name], result, terms[name][0])
            for name, result in content["report"]["judges"].items()
        )
        log.record(project, actor, "report_frozen", number=number, digest=report.digest)
    return report


def hand_out(report: FrozenReport, actor: str) -> str:
    """The file with its signatures so far, logged. It holds every label: see labeling.blindness."""
    document = json.loads(report.file.text)
    document["signatures"] = list(report.signatures.order_by("pk").values_list("entry", flat=True))
    log.record(report.project, actor, "report_downloaded", number=report.number)
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def _as_renewed(loaded: Loaded, terms: Mapping[str, tuple[datetime, Stale | None]]) -> Study:
    """Once signed, this report replaces the last signed one, so that one's lapse is not held against it."""
    judges = []
    for judge in loaded.study.judges:
        lapsed, stale = loaded.standings[judge.name].stale, terms[judge.name][1]
        kept = tuple(finding for finding in judge.findings if not lapsed or finding != lapsed.finding)
        judges.append(replace(judge, findings=kept + ((stale.finding,) if stale else ())))
    return replace(loaded.study, judges=tuple(judges))


def _next_number(project: Project) -> int:
    return project.frozen_reports.aggregate(last=Max("number", default=0))["last"] + 1


def _case_hashes(project: Project) -> dict[str, str]:
    """A page of cases at a time, since all their contents need not fit in memory."""
    pks = list(project.cases.order_by("pk").values_list("pk", flat=True))
    hashes: dict[str, str] = {}
    for start in range(0, len(pks), _PAGE_CASES):
        page = Case.objects.filter(pk__in=pks[start : start + _PAGE_CASES]).order_by("pk")
        hashes |= {name: seal.digest(json.loads(body)) for name, body in page.values_list("name", "body")}
    return hashes


def _rubric(rubric: Rubric) -> Document:
    fields = {name: getattr(rubric, name) for name in ("number", "text", "definitions", "author")}
    return fields | {"created": rubric.created.isoformat()}


def _sampling(project: Project, study: Study) -> Document | None:
    """Each case's stratum is in the study."""
    plan = SamplingPlan.objects.filter(project=project).first()
    if plan is None:
        return None
    fields = {name: getattr(plan, name) for name in ("active", "judges", "actor")}
    # The plan still names cases that an undo has removed: they return to their strata if they are imported again.
    sizes = Counter(name for name, cases in plan.strata.items() for case in cases if case in study.cases.index)
    shares = {name: share for name, share in plan.shares.items() if name in sizes}
    total = sum(shares.values())
    fields["shares"] = {name: share / total for name, share in shares.items() if total}
    return fields | {"made": plan.made.isoformat(), "sizes": dict(sizes)}


def _judge(loaded: Loaded, name: str, valid_until: datetime) -> Document:
    version, tuning = loaded.versions[name], loaded.standings[name].tuning
    asked = ("number", "provider", "model", "prompt", "parameters", "fields", "examples", "edited", "author")
    return {
        "version": {field: getattr(version, field) for field in asked}
        | {"created": version.created.isoformat(), "rubric": version.rubric and version.rubric.number}
        | ({"sent_instead": instead} if (instead := changes.of(version)) else {}),
        "authors": sorted(tuning.authors),
        "written": tuning.written.isoformat(),
        "tried": [{"judge": each.judge.name, "version": each.number, "tries": each.tried} for each in tuning.tried],
        "valid_until": valid_until.isoformat(),
    }


def _verdict(report: FrozenReport, version: Version, result: dict[str, Any], valid_until: datetime) -> FrozenVerdict:
    verdict = FrozenVerdict(report=report, version=version, verdict=result["verdict"], n=0, valid_until=valid_until)
    verdict.first_batch = result["rests_on"][0]
    if human := result["human"]:
        verdict.n = human["n"]
        if not human["degenerate"]:
            verdict.kappa, (verdict.low, verdict.high) = human["kappa"], human["ci95"]
    return verdict
