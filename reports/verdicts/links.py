"""The report's links into a project's pages."""

from functools import cache, partial
from typing import Any

from django.db.models import Count, F, Max
from django.urls import reverse

from calibration.models import IMPORTED, Run, State, Version, VersionState
from kappadesk.analysis.verdict import PASSES_AGAIN
from kappadesk.audit.frozen import LAPSES
from kappadesk.render.links import Awaiting, Links, Returned, SignedPart
from labeling import access, adjudication, batches, openings
from labeling.many_rows import keys
from labeling.models import Criterion, Ending, Member
from reports.loading.parts import assess, load_part
from reports.loading.studies import Loaded
from reports.models import InForce
from reports.signoff.staleness import SignOffs


def links_in(criterion: Criterion, **details: Any) -> Links:
    """`details` are the other fields of Links."""
    slug, named = criterion.project.slug, criterion.name if criterion.query else ""
    return Links(
        lambda name, *arguments: reverse(name, args=[slug, *arguments]),
        criterion=named,
        desk_lacks=cache(partial(openings.lacking, criterion.project)),
        **details,
    )


def links_for(loaded: Loaded, **details: Any) -> Links:
    """The links of a report on the project as it stands today, which can name each judge's next step."""
    running = Run.objects.filter(version__judge__criterion=loaded.criterion, state=State.RUNNING)
    current = Version.objects.filter(judge__criterion=loaded.criterion).exclude(state=VersionState.REPLACED)
    latest = dict(current.order_by("number").values_list("judge", "number"))
    return links_in(
        loaded.criterion,
        running=dict(running.values_list("version__judge__name", "pk")),
        uploaded={name for name, version in loaded.versions.items() if version.provider == IMPORTED},
        to_run={
            name: version.number
            for name, version in loaded.versions.items()
            if version.number == latest.get(version.judge_id) and not version.asked_elsewhere
        },
        judge_pks={name: version.judge_id for name, version in loaded.versions.items()},
        filling=held.name if (held := batches.filling(loaded.project)) else "",
        signed={name: own.signed.report.number for name, own in loaded.standings.items() if own.signed},
        relied_on=loaded.relied_on,
        awaiting=cache(partial(_awaiting, loaded)),
        signed_part=cache(partial(_signed_part, loaded)),
        returned=cache(partial(_returned, loaded)),
        checkers=cache(partial(adjudication.able_to_settle, loaded.criterion)),
        **details,
    )


def _returned(loaded: Loaded) -> Returned:
    project, pks = loaded.project, keys(loaded.pool.pks[loaded.study.humans.returned].tolist())
    ended = project.human_labels.filter(criterion=loaded.criterion, case__in=pks).exclude(ending=Ending.REPLACED)
    causes = ended.values("ending").annotate(n=Count("pk")).order_by("-n").values_list("ending", flat=True)
    last = project.cases_among(pks).aggregate(last=Max("position"))["last"]
    reach = 0 if last is None else project.cases.filter(votes__lt=F("wanted"), votes=0, position__lte=last).count()
    return Returned(causes.first() or "", reach)


def _awaiting(loaded: Loaded, judge: str) -> Awaiting | None:
    verdict = SignOffs(loaded.criterion).awaiting(loaded.versions[judge])
    if verdict is None:
        return None
    if verdict.part and any(reason.code not in LAPSES for reason in assess(load_part(verdict.part)).reasons):
        return None
    return Awaiting(verdict.report.number, bool(verdict.report.decision.signatures), bool(verdict.part))


def _signed_part(loaded: Loaded, judge: str) -> SignedPart | None:
    verdict = next(reversed(SignOffs(loaded.criterion).signed(loaded.versions[judge], part=True)), None)
    if verdict is None or verdict.part is None:
        return None
    second, today = verdict.part.second, assess(load_part(verdict.part))
    if second and (second.state != VersionState.IN_FORCE or second.judge.retired):
        return None
    if any(reason.values.get("step") not in (PASSES_AGAIN, "freeze") for reason in today.reasons):
        return None
    in_force = InForce.objects.filter(criterion=loaded.criterion, verdict__part=verdict.part)
    return SignedPart(verdict.report.number, in_force.exists(), today)


def open_to(member: Member, links: Links) -> Links:
    """Without the links to pages that this member's role does not open."""

    @cache
    def page(name: str, *arguments: object) -> str:
        path = reverse(name, args=[member.project.slug, *arguments])
        return path if access.may_open(member, path) else ""

    return links._replace(page=page, reader=member.rater)


def titled(criterion: Criterion, title: str) -> str:
    """The title of a judge or a version, with its criterion's name where the project has several."""
    return f"{title} ({criterion.name})" if criterion.query else title
