"""One frozen report: read it, sign it, download it."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from calibration import diffs
from calibration.models import Version
from kappadesk.audit import decision_wording, decisions, frozen
from kappadesk.audit.stated import stated_verdict
from kappadesk.render import About, Fact, page
from labeling import access, blindness, log_wording
from labeling.models import Member, Role
from labeling.views.forms import refusal_shown
from reports.models import FrozenReport
from reports.signoff import freezing, signing, thawing
from reports.signoff.thawing import Part, Thawed
from reports.signoff.today import Today, today
from reports.verdicts import record

# Where the session keeps what a signer had written when their form was refused.
_UNSENT = "unsent signature "


@access.requires(Role.AUDITOR)
def report(request: HttpRequest, member: Member, number: int) -> HttpResponse:
    stored = _stored(member, number)
    thawed, state = thawing.thaw(stored), today(stored)
    about = _about(stored, thawed, state)
    context = (page.context(thawed.today, about) if thawed.faithful else _as_frozen(thawed, about)) | {
        "stored": stored,
        "rubrics": [(part.name, part.outline["rubric"], _versions(stored, part)) for part in thawed.parts],
        "purpose": thawed.outline.get("purpose"),
        "faithful": thawed.faithful,
        "state": state,
        "earlier": thawed.outline.get("earlier_reports", ()),
        "answers_rejection": thawed.follows_rejection,
        "own": state.decision.by(member.name),
        "closed": signing.closed(stored),
        "obstacle": signing.obstacle(stored, state),
        "own_prompts": frozen.prompts_by(thawed.outline, member.name),
        "at_stake": blindness.at_stake(member, thawing.last_case(stored)),
        "file_name": stored.file_name("json"),
        "note_length": signing.MAX_NOTE_LENGTH,
        "sent": request.session.pop(_UNSENT + stored.digest, {}),
    }
    return render(request, "reports/signoff/frozen.html", context)


@require_POST
@access.requires(Role.REVIEWER)
def sign(request: HttpRequest, member: Member, number: int) -> HttpResponse:
    stored = _stored(member, number)
    note, decision = request.POST.get("note", "").replace("\r\n", "\n").strip(), request.POST.get("decision", "")
    with refusal_shown(request):
        if decision == decisions.WITHDRAWN:
            signing.withdraw(stored, member, note)
            messages.info(request, _("Your signature is withdrawn. The file keeps it, with your reason."))
        else:
            signing.sign(stored, member, note, decision, independent=request.POST.get("independent") == "yes")
            messages.info(request, _("You have signed the report. The file now carries your decision."))
        return redirect(stored.url)
    request.session[_UNSENT + stored.digest] = {"note": note[: signing.MAX_NOTE_LENGTH]}
    return redirect(stored.url)


@require_POST
@access.requires(Role.AUDITOR)
def download(request: HttpRequest, member: Member, number: int) -> HttpResponse:
    stored = _stored(member, number)
    if "confirmed" not in request.POST and blindness.at_stake(member, thawing.last_case(stored)):
        sentence = _("The file shows answers to cases that you may yet label. Tick the box to give them up.")
        messages.error(request, sentence)
        return redirect(stored.url)
    thawing.show_to(member, stored)
    headers = {"Content-Disposition": str(content_disposition_header(True, stored.file_name("json")))}
    return HttpResponse(freezing.hand_out(stored, member.name), "application/json; charset=utf-8", headers=headers)


def _stored(member: Member, number: int) -> FrozenReport:
    return get_object_or_404(member.project.frozen_reports, number=number)


def _versions(stored: FrozenReport, part: Part) -> list[tuple[str, Version, dict[str, str]]]:
    """Each judge's name at the time, its version, and that version's settings. A version never changes."""
    own = stored.verdicts.filter(version__judge__criterion__number=frozen.criterion_of(part.outline)[0])
    versions = [each.version for each in own.select_related("version__judge", "version__rubric").order_by("pk")]
    return [(each.judge.name_in(part.outline["judges"]), each, diffs.settings_of(each)) for each in versions]


def _as_frozen(thawed: Thawed, about: About) -> dict[str, Any]:
    """For as_frozen.html, which shows the file's own figures and words.

    It gets lists, since a template would take a judge or a label called "items" for the dict's method.
    """
    return {
        "about": about,
        "method": frozen.method_of(thawed.outline),
        "todays_method": frozen.METHOD,
        "parts": [_part_as_frozen(part, about) for part in thawed.parts],
    }


def _part_as_frozen(part: Part, about: About) -> dict[str, Any]:
    stated = part.stated
    return {
        "name": part.name,
        "about": about.of(part.name),
        "stated": stated,
        "today": part.today,
        "judges": [
            {"stated": judge, "today": part.today.judges[name], "rates": list(judge["rates"].items())}
            | {"verdict": stated_verdict(judge)}
            | {against: _agreement(judge[against]) for against in ("human", "truth")}
            for name, judge in stated["judges"].items()
        ],
        "pairs": [*stated["between_judges"], *(stated["humans"]["pairs"] if stated["humans"] else ())],
    }


def _agreement(stated: frozen.Document | None) -> dict[str, Any] | None:
    if stated is None:
        return None
    rows = [(label, row) for label, row in zip(stated["labels"], stated["matrix"], strict=True) if any(row)]
    return stated | {"rows": rows} | {name: list(stated[name].items()) for name in ("classes", "typologies")}


def _about(stored: FrozenReport, thawed: Thawed, state: Today) -> About:
    outline, names = thawed.outline, {"number": stored.number, "author": log_wording.actor(stored.author)}
    when = f"{stored.created:%Y-%m-%d %H:%M}"
    facts: list[tuple[str, str] | Fact] = [
        Fact(_("Frozen"), _("Report {number}, by {author} on {when} UTC.").format(when=when, **names), routine=True)
    ]
    facts += [(_("Signature"), decision_wording.in_full(entry)) for entry in state.entries]
    for claim in state.claims:
        name = _("Term of {judge}").format(judge=claim.title)
        if claim.lapse:
            facts.append((name, claim.lapse.text))
        elif claim in state.certified:
            term = _("Until {date}, unless it goes stale sooner.")
            facts.append((name, term.format(date=claim.verdict.valid_until.date())))
    records = {part.name: record.frozen_facts(part.outline) for part in thawed.parts}
    if len(records) == 1:
        facts += records.popitem()[1]
    made = _("Method {method}, in {software}.")
    software = frozen.versions_in_words(outline["software"])
    facts.append(Fact(_("Digest"), stored.digest, routine=True))
    facts.append(Fact(_("Frozen with"), made.format(method=frozen.method_of(outline), software=software), routine=True))
    title = _("{project}, frozen report {number}: {state}")
    return About(title.format(project=outline["project"], number=stored.number, state=state.title), facts, records)
