"""The labelling page. Nothing here reads any label but the person's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext, gettext_lazy
from django.views.decorators.http import require_POST

from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import is_storable
from labeling import access, blindness, content, keys, labels, locking, queue, rubrics
from labeling.labels import Fate
from labeling.models import Member, Project, Role, Rubric
from labeling.prepared import Prepared, Slot
from labeling.views.forms import KeyField, TextField

_ = gettext_lazy
WARNINGS = {
    Fate.NOT_BLIND: _("Your label is kept but does not count, because you had been shown that case’s other answers."),
    Fate.SURPLUS: _("A colleague finished that case first. Your label is kept but does not count."),
    Fate.OUTDATED: _("The rubric’s meaning changed while you were reading, so that label does not count."),
    Fate.SET_ASIDE: _("Your label is kept but does not count, because an admin has set your labels aside."),
    Fate.CLASH: _("Not saved: you had already labelled this case, perhaps in another tab. Choose again to change it."),
    Fate.UNDONE: _("Not saved: you had undone that label, perhaps in another tab. Choose it again if you mean it."),
}

_members = Prepared(lambda: Member.objects.filter(project__slug=Slot("slug"), user=Slot("user"), removed=False))
_locked = Prepared(lambda: locking.locked(Slot("project")))


class LabelForm(forms.Form):
    case = KeyField()
    label = forms.CharField(strip=False)
    note = TextField(required=False, max_length=labels.MAX_NOTE_LENGTH)
    rubric = KeyField(required=False)
    replaces = KeyField(required=False)
    after = KeyField(required=False)


class UndoForm(forms.Form):
    undoes = KeyField()
    # The case that was on screen, and what was typed about it.
    case = KeyField(required=False)
    note = TextField(required=False)


def _member_of(user: User, slug: str) -> Member:
    """As `access.member_of`, sooner. The member's project is only a key until `_turn` has read it."""
    for member in _members(user=user.pk, slug=slug) if is_storable(slug) else ():
        member.user, member.project = user, Project.from_db(None, ["id"], [member.project_id])
        return member
    return access.member_of(user, slug)


@contextmanager
def _turn(member: Member) -> Iterator[None]:
    with locking.turn(member.project, _locked) as member.project:
        yield


@access.requires(Role.ANNOTATOR, find=_member_of)
def label(request: HttpRequest, member: Member) -> HttpResponse:
    if request.method != "POST":
        with _turn(member):
            following = queue.claim(member)
        return _desk(request, member, following)
    form = LabelForm(request.POST)
    try:
        if not form.is_valid():
            sentence = gettext("Choose a label, and keep the note to {most:,} characters of plain text.")
            raise Refusal("bad_label", sentence, most=labels.MAX_NOTE_LENGTH)
        sent = form.cleaned_data
        on_screen = {name: sent[name] for name in ("rubric", "replaces", "after")}
        # One transaction, so one write to disk, stores the label and leases the next case.
        with _turn(member):
            fate = labels.record(member, sent["case"], sent["label"], sent["note"], **on_screen)
            following = queue.claim(member)
    except Refusal as refusal:
        return _refuse(request, refusal)
    request.session.pop(_draft_name(sent["case"]), None)

    if fate in (Fate.CLASH, Fate.UNDONE, Fate.OUTDATED):
        # The person is asked again, with the note that they typed.
        again = {"warning": WARNINGS[fate], "note": sent["note"]}
        if page := _own_case(request, member, sent["case"], **again):
            return page
        if following.case and following.case.key == sent["case"]:
            return _desk(request, member, following, **again)
    if request.htmx:  # type: ignore[attr-defined]
        return _desk(request, member, following, warning=WARNINGS.get(fate))
    if fate in WARNINGS:
        messages.warning(request, WARNINGS[fate])
    return redirect("label", member.project.slug)


@require_POST
@access.requires(Role.ANNOTATOR)
def undo(request: HttpRequest, member: Member) -> HttpResponse:
    form = UndoForm(request.POST)
    if not form.is_valid():
        raise Http404
    sent = form.cleaned_data
    key = get_object_or_404(member.project.cases, human_labels=sent["undoes"], human_labels__member=member).key
    # With JavaScript the browser tab keeps it.
    if sent["note"] and not request.htmx:  # type: ignore[attr-defined]
        request.session[_draft_name(sent["case"])] = sent["note"][: labels.MAX_NOTE_LENGTH]
    try:
        with _turn(member):
            undone = labels.withdraw(member, key, sent["undoes"])
            following = queue.claim(member)
            came_back = following.case and following.case.key == key
            if undone and undone.label.blind and not (undone.restored or came_back):
                # Refuse the undo, or the person would lose this label and give its correction to the next case.
                sentence = gettext(
                    "That case cannot come back to you, so your label stands. Change it under My labels."
                )
                raise Refusal("case_closed", sentence)
    except Refusal as refusal:
        return _refuse(request, refusal)
    withdrawn = undone and undone.label
    return _own_case(request, member, key, withdrawn=withdrawn) or _desk(
        request, member, following, withdrawn=withdrawn
    )


@access.requires(Role.ANNOTATOR)
def change(request: HttpRequest, member: Member, key: int) -> HttpResponse:
    if page := _own_case(request, member, key):
        return page
    get_object_or_404(member.labels.filter(case__key=key, adjudicated=False)[:1])
    messages.warning(request, gettext("Your label for that case no longer stands, so there is none to change."))
    return redirect("label", member.project.slug)


@access.requires(Role.ANNOTATOR)
def my_labels(request: HttpRequest, member: Member) -> HttpResponse:
    page = Paginator(labels.own(member).prefetch_related("case"), 50).get_page(request.GET.get("page"))
    rows = [(label, content.snippet(label.case, member.project.fields)) for label in page]
    return render(request, "labeling/desk/my_labels.html", {"page": page, "rows": rows})


def _draft_name(key: int) -> str:
    """Where the session keeps a note that was typed about this case, and left unsent by an undo."""
    return f"note:{key}"


def _choices(rubric: Rubric) -> list[tuple[str, ...]]:
    """Each label's key, the label and its definition."""
    defined = rubric.definitions
    return [(key, *pair) for key, pair in zip(keys.for_labels([pair[0] for pair in defined]), defined, strict=True)]


def _own_case(request: HttpRequest, member: Member, key: int, **context: Any) -> HttpResponse | None:
    """The desk with this case and the person's standing label for it. None if they have no such label."""
    case = member.project.cases.filter(key=key).first()
    given = list(case.human_labels.filter(member=member, adjudicated=False).order_by("-pk")) if case else []
    mine = next((label for label in given if not label.superseded), None)
    if case is None or mine is None:
        return None
    if blindness.has_seen(member, case):
        sentence = gettext("You have been shown this case’s other answers, so a change will not count.")
        context.setdefault("warning", sentence)
    return _desk(request, member, queue.Next(case), **{"mine": mine, "note": mine.note, "after": given[0].pk} | context)


def _desk(request: HttpRequest, member: Member, following: queue.Next, **given: Any) -> HttpResponse:
    project, case = member.project, following.case
    criterion, last = labels.questions(project)[0], labels.latest(member)
    context = {
        "project": project,
        "case": case,
        "held": following.held,
        "leftover": None if case or following.held else queue.leftover(member),
        "content": case and content.render(case, project.fields),
        "after": getattr(case, "last_own", None) or 0,
        "note": getattr(case, "last_note", None) or "",
        "rubric": criterion.rubric,
        "choices": _choices(criterion.rubric),
        "instructions": content.instructions(criterion.rubric.text),
        "news": None if last and last.rubric_id == criterion.rubric.pk else rubrics.news(member, criterion),
        "goal": criterion.policy.min_labels,
        "last": last,
        # Naming these spares the template a failed search of its context for each.
        **dict.fromkeys(["mine", "warning", "withdrawn"]),
    }
    if case and (draft := request.session.get(_draft_name(case.key))):
        given["note"] = draft
    partial = request.htmx  # type: ignore[attr-defined]
    return render(request, "labeling/desk/desk.html" if partial else "labeling/desk/label.html", context | given)


def _refuse(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if request.htmx:  # type: ignore[attr-defined]
        return HttpResponse(str(refusal), status=422, content_type="text/plain; charset=utf-8")
    context = {"sentence": refusal, "note": request.POST.get("note", "")}
    return render(request, "labeling/desk/refused.html", context, status=422)
