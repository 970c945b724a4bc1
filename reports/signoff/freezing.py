"""Freezing a report, and handing out its file."""

import json
import secrets
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

import numpy as np
from django.db import IntegrityError, transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from calibration import changes
from calibration.models import Version
from kappadesk.audit import frozen, packing, seal
from kappadesk.audit.decisions import Requirement
from kappadesk.audit.frozen import Document, ReportOptions
from kappadesk.audit.stated import stated_verdict
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import is_storable
from kappadesk.study.study import Study
from labeling import locking, log
from labeling.many_rows import Progress, unheard
from labeling.models import Criterion, Project, Rubric, Token
from labeling.snapshots import snapshot
from reports.loading import cache
from reports.loading.parts import load_part
from reports.loading.studies import Loaded, load_chosen
from reports.models import FrozenFile, FrozenReport, FrozenVerdict, Part, SamplingPlan, SealSecret, Suggestion
from reports.sampling import alarms
from reports.signoff import contents
from reports.signoff.staleness import SignOffs, Stale
from reports.verdicts import record

MAX_PURPOSE_LENGTH = 2000


def key() -> seal.Key:
    """The site's key. A migration stores its secret; whoever deletes that row gets a new key."""
    stored, _new = SealSecret.objects.get_or_create(pk=1, defaults={"secret": secrets.token_hex(32)})
    return seal.Key(stored.secret)


def freeze(
    project: Project,
    actor: str,
    options: ReportOptions | None = None,
    criterion: Criterion | None = None,
    purpose: str = "",
    part: Part | None = None,
    progress: Progress = unheard,
) -> FrozenReport:
    """Store today's report for good: on every criterion and judge, on those named, or on a part. It spends no case.

    Cases and labels that arrive meanwhile are not in it. Any other change to the project raises Refusal.
    """
    options = options or ReportOptions(project.seed)
    purpose = purpose.replace("\r\n", "\n").strip()
    if len(purpose) > MAX_PURPOSE_LENGTH or not is_storable(purpose):
        sentence = _("A purpose is plain text of at most {most:,} characters.")
        raise Refusal("bad_purpose", sentence, most=MAX_PURPOSE_LENGTH)
    alarms.keep(project)
    with snapshot(project.pk):
        if part:
            studies = [load_part(part).whole]
        else:
            studies = load_chosen(project, criterion, options.judge, compare=options.compare)
        imports = {version: _imports(version) for loaded in studies for version in loaded.versions.values()}
        if part and part.second:
            imports[part.version] = sorted({*imports[part.version], *_imports(part.second)})
        project, pool = studies[0].project, studies[0].pool
        sampling = _sampling(project, studies[0].study)
    if not imports:
        raise Refusal("no_verdict", _("There is no verdict to freeze yet. Run a judge, or upload its labels."))
    if len(studies) > 1:
        # Each study holds that judge alone, or none.
        options = options._replace(judge=None)
    now, listed = timezone.now(), packing.listed_among([loaded.study for loaded in studies])
    number, (hashes, period) = _next_number(project), contents.read(project, pool, progress)
    about: Document = {
        "project": project.name,
        "number": number,
        "frozen_at": now.isoformat(),
        "frozen_by": actor,
        "purpose": purpose,
        "period": period,
        "fields": project.fields,
        "sampling": sampling,
        **packing.describe_cases(pool.cases, hashes, listed),
    }
    sections = [_section(loaded, options, now, part, listed, alone=len(studies) == 1) for loaded in studies]
    required = Requirement.of(each["policy"] for each in sections)
    about["earlier_reports"] = earlier = _earlier_reports(studies, required)
    document = frozen.sealed(frozen.compose(about, sections), key())
    report = FrozenReport(
        project=project,
        number=number,
        digest=document["digest"],
        author=actor,
        created=now,
        signers=required.signers,
        independent_signer=required.independent,
    )
    with _turn_that_stores(report, json.dumps(document)) as current:
        # A new rubric is logged, so the revision tells of that too.
        if (_edits(pool.revision), earlier) != (_edits(cache.revision(current)), _earlier_reports(studies, required)):
            raise _changed_meanwhile()
        if part:
            fixed = {name: getattr(part, name) for name in ("version", "least", "second", "caution")}
            part = Part.objects.get_or_create(**fixed)[0]
        FrozenVerdict.objects.bulk_create(
            _verdict(report, version, section, name, imports[version], part)
            for loaded, section in zip(studies, sections, strict=True)
            for name, version in loaded.versions.items()
        )
        log.record(project, actor, "report_frozen", number=number, digest=report.digest, intended_use=purpose)
    return report


@contextmanager
def _turn_that_stores(report: FrozenReport, text: str) -> Iterator[Project]:
    """PostgreSQL is slow to compress a large file, so it is written in the turn's transaction but ahead of the lock."""
    # Within the transaction, their short turns would be one long one.
    locking.finish_pending(report.project_id)
    with transaction.atomic():
        try:
            report.save()
        except IntegrityError:
            # Another report has taken its number.
            raise _changed_meanwhile() from None
        FrozenFile.objects.create(report=report, text=text)
        with locking.turn(report.project) as current:
            yield current


def _changed_meanwhile() -> Refusal:
    return Refusal("changed_meanwhile", _("The project changed while the report was being frozen. Freeze it again."))


def last_purpose(project: Project) -> str:
    """From the log, which is quicker to read than a frozen file."""
    last = project.events.filter(action="report_frozen").order_by("pk").last()
    return last.values.get("intended_use", "") if last else ""


def numbered(project: Project, number: int | None) -> FrozenReport:
    """That frozen report, or with no number the latest."""
    reports = project.frozen_reports.order_by("number")
    if found := (reports if number is None else reports.filter(number=number)).last():
        return found
    if number is None:
        raise Refusal("no_such_report", _("The project has no frozen report yet. Make one with `kappadesk freeze`."))
    sentence = _("The project has no frozen report {number}. The Sign-off tab lists them.")
    raise Refusal("no_such_report", sentence, number=number)


def _section(
    loaded: Loaded, options: ReportOptions, now: datetime, part: Part | None, listed: np.ndarray, *, alone: bool
) -> Document:
    criterion, sign_offs = loaded.criterion, SignOffs(loaded.criterion)
    policy = criterion.policy
    terms = {name: sign_offs.renewal(version, now, policy.valid_days) for name, version in loaded.versions.items()}
    about = {"rubric": _rubric(criterion.rubric), "record": record.to_freeze(loaded, alone=alone)}
    if criterion.name:
        about["criterion"] = {"number": criterion.number, "name": criterion.name}
    if part:
        about["part"] = part.cut._asdict() | {"second_version": part.second and _version(part.second)}
    return frozen.compose_criterion(
        # A stale judge settles no comparison until someone has signed its renewal, so that is frozen as it reads today.
        loaded.study if options.compare else _as_renewed(loaded, terms, part),
        policy,
        options,
        {name: standing.evidence for name, standing in loaded.standings.items()},
        {name: _judge(loaded, name, terms[name][0]) for name in loaded.versions},
        about,
        listed,
    )


def _earlier_reports(studies: list[Loaded], required: Requirement) -> list[Document]:
    """Those on its criteria that new signers must know of: rejected, bound by conditions, or asking for more signers.

    One is left out once a report that named it has been approved for each of its judges that is not retired.
    """
    found: dict[int, Document] = {}
    for loaded in studies:
        verdicts = SignOffs(loaded.criterion).verdicts
        for verdict in verdicts:
            report, decision = verdict.report, verdict.report.decision
            stricter = not decision.approves and not required.covers(report.required)
            noted = {"rejections": decision.rejections, "conditions": decision.conditions}
            times = [datetime.fromisoformat(each["signed_at"]) for entries in noted.values() for each in entries]
            since = max([report.created, *times])
            answered = any(
                (each.version.judge_id == verdict.version.judge_id or verdict.version.judge.retired)
                and each.verdict == "trustworthy"
                and each.report.created > since
                and each.report.decision.approves
                for each in verdicts
            )
            if (stricter or times) and not answered:
                found[report.number] = {
                    "number": report.number,
                    "digest": report.digest,
                    "required": list(report.required) if stricter else None,
                } | {
                    kind: [{name: each[name] for name in ("signer", "signed_at", "note")} for each in entries]
                    for kind, entries in noted.items()
                }
    return [found[number] for number in sorted(found)]


def _imports(version: Version) -> list[int]:
    """The numbers of the imports that brought this version's labels, or people's on its criterion."""
    project = version.judge.project
    people = project.human_labels.filter(criterion=version.judge.criterion_id)
    sources = {pk for labels in (people, version.labels) for pk in labels.values_list("source", flat=True).distinct()}
    return sorted(filter(None, project.imports.filter(pk__in=sources).values_list("number", flat=True)))


def hand_out(report: FrozenReport, actor: str) -> str:
    """The file with its signatures so far, logged. It holds every label: see labeling.blindness."""
    document = json.loads(report.file.text)
    signatures = list(report.signatures.all())
    document["signatures"] = [each.entry for each in signatures]
    if signatures and signatures[-1].list_seal:
        document["signatures_seal"] = signatures[-1].list_seal
    log.record(report.project, actor, "report_downloaded", number=report.number)
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def _as_renewed(loaded: Loaded, terms: Mapping[str, tuple[datetime, Stale | None]], part: Part | None) -> Study:
    """Once signed, this report replaces the last signed one, so that one's lapse is not held against it."""
    judges = []
    for judge in loaded.study.judges:
        history, stale = loaded.standings[judge.name], terms[judge.name][1]
        lapsed, findings = (history.part_stale, judge.against_parts) if part else (history.stale, judge.findings)
        kept = tuple(finding for finding in findings if not lapsed or finding != lapsed.finding)
        kept += (stale.finding,) if stale else ()
        judges.append(replace(judge, part_findings=kept) if part else replace(judge, findings=kept))
    return replace(loaded.study, judges=tuple(judges))


def _next_number(project: Project) -> int:
    return project.frozen_reports.aggregate(last=Max("number", default=0))["last"] + 1


def _edits(revision: cache.Revision) -> tuple[int, datetime | None]:
    return revision.edits, revision.last_edit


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


def _version(version: Version) -> Document:
    asked = ("number", "provider", "model", "prompt", "parameters", "fields", "examples", "edited", "author")
    template = ("system", "reading") if version.reading else ()
    return (
        {field: getattr(version, field) for field in (*asked, *template)}
        | {"created": version.created.isoformat(), "rubric": version.rubric and version.rubric.number}
        | ({"sent_instead": instead} if (instead := changes.of(version)) else {})
    )


def _judge(loaded: Loaded, name: str, valid_until: datetime) -> Document:
    version, tuning = loaded.versions[name], loaded.standings[name].tuning
    return {
        "version": _version(version),
        "authors": sorted(_authors(version, tuning.authors)),
        "written": tuning.written.isoformat(),
        "tried": [{"judge": each.judge.name, "version": each.number, "tries": each.tried} for each in tuning.tried],
        "valid_until": valid_until.isoformat(),
    }


def _authors(version: Version, actors: frozenset[str]) -> set[str]:
    """Those who acted or asked for a suggestion, who issued a token that did, or who edited a default's rubric."""
    found, criterion = set(actors), version.judge.criterion
    if actors and not version.edited and version.rubric:
        found.update(criterion.rubrics.filter(number__lte=version.rubric.number).values_list("author", flat=True))
    accepted = Suggestion.objects.filter(accepted_as__judge=version.judge, accepted_as__number__lte=version.number)
    found.update(accepted.values_list("author", flat=True) if version.edited else ())
    # By the log, since a token that was revoked is gone.
    issued = criterion.project.events.filter(
        action__in=("token_made", "project_token_made"), created__lte=version.created
    )
    return found | {each.actor for each in issued if Token(name=each.values.get("name")).actor in found}


def _verdict(
    report: FrozenReport, version: Version, section: Document, name: str, imports: list[int], part: Part | None
) -> FrozenVerdict:
    result = section["report"]["judges"][name]
    verdict = FrozenVerdict(report=report, version=version, verdict=result["verdict"], n=0, imports=imports)
    verdict.missing = stated_verdict(result).missing if verdict.verdict == "gated" else ""
    verdict.rubric = section["rubric"]["number"]
    verdict.valid_until = datetime.fromisoformat(section["judges"][name]["valid_until"])
    verdict.first_batch = result["rests_on"][0]
    verdict.unanswered = result["ledger"]["unanswered"] if result["answered_only"] else None
    if part:
        verdict.part, verdict.share = part, result["only"]["share"]
    if human := result["human"]:
        verdict.n = human["n"]
        if not human["degenerate"]:
            verdict.kappa, (verdict.low, verdict.high) = human["kappa"], human["ci95"]
    return verdict
