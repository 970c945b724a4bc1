"""The labelling page. Nothing here reads any label but the person's own."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import groupby
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext, gettext_lazy
from django.views.decorators.http import require_POST

from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import is_storable
from kappadesk.domain.wording import listed, paragraph, titled
from labeling import access, blindness, content, keys, labels, locking, queue, rubrics
from labeling.labels import Fate
from labeling.models import HumanLabel, Member, Project, Role
from labeling.prepared import Prepared, Slot
from labeling.views.forms import KeyField, TextField
from labeling.views.questions import Question, chosen, read_labels

_ = gettext_lazy
WARNINGS = {
    Fate.NOT_BLIND: _("Your label is kept but does not count, because you had been shown that case’s other answers."),
    Fate.SURPLUS: _("A colleague finished that case first. Your label is kept but does not count."),
    Fate.OUTDATED: _("The rubric’s meaning changed while you were reading, so that label does not count."),
    Fate.SET_ASIDE: _("Your label is kept but does not count, because an admin has set your labels aside."),
    Fate.CLASH: _("Not saved: you had already labelled this case, perhaps in another tab. Choose again to change it."),
    Fate.UNDONE: _("Not saved: you had undone that label, perhaps in another tab. Choose it again if you mean it."),
}

# What the queue's queries take from a project, in the model's order.
_FOR_THE_QUEUE = ("last_case", "hidden_import", "routes")
_members = Prepared(
    lambda: (
        Member.objects.filter(project__slug=Slot("slug"), user=Slot("user"), removed=False)
        .defer("joined")
        .annotate(colleagues=queue.colleagues_at_work(), **{name: F(f"project__{name}") for name in _FOR_THE_QUEUE})
    )
)
_locked = Prepared(lambda: locking.locked(Slot("project")).defer("created"))


class UndoForm(forms.Form):
    undoes = KeyField()
    # The case that was on screen, and what was typed about it.
    case = KeyField(required=False)
    note = TextField(required=False)


def _member_of(user: User, slug: str) -> Member:
    """As `access.member_of`, sooner. The member's project has only a few fields until `_turn` has read it."""
    for member in _members(user=user.pk, slug=slug) if is_storable(slug) else ():
        known = [member.project_id, *(getattr(member, name) for name in _FOR_THE_QUEUE)]
        member.user, member.project = user, Project.from_db(None, ["id", *_FOR_THE_QUEUE], known)
        return member
    return access.member_of(user, slug)


@contextmanager
def _turn(member: Member, key: int | None = None) -> Iterator[None]:
    """The project's turn, whose reads come with its lock. `key` is the case whose labels are to change in it."""

    def lock(project: int) -> list[Project]:
        _locked.expect(project=project)
        labels.expect(member, key)
        if hasattr(member, "colleagues"):
            queue.expect(member, member.colleagues, key)
        return _locked(project=project)

    with locking.turn(member.project, lock, ahead_of_pending=True) as member.project:
        if key is not None and member.project.pending_import:
            locking.make_pending(member.project, member.project.cases.filter(key=key).values_list("pk", flat=True))
        labels.questions(member.project)
        yield


@access.requires(Role.ANNOTATOR, find=_member_of)
def label(request: HttpRequest, member: Member) -> HttpResponse:
    if request.method != "POST":
        with _turn(member):
            following = queue.claim(member)
        return _desk(request, member, following)
    try:
        sent = read_labels(request.POST)
        if any(answer.replaces for answer in sent.answers.values()):
            labels.before_changing(member)
        with _turn(member, sent.case):
            fates, following = labels.record_and_claim(member, sent.case, sent.answers, sent.note, after=sent.after)
    except Refusal as refusal:
        return _refuse(request, refusal)
    request.session.pop(_draft_name(sent.case), None)

    warning = _warning(member.project, fates)
    same_case = following.case and following.case.key == sent.case
    # The person is asked again, with the note that they typed.
    again: dict[str, Any] = {"warning": warning, "note": sent.note}
    unsaved = set(fates.values()).issubset(labels.ASKED_AGAIN)
    if unsaved:
        again["chosen"] = chosen(request.POST)
    if unsaved or (Fate.OUTDATED in fates.values() and not same_case):
        page = _own_case(request, member, sent.case, **again)
        if page:
            return page
    if same_case:
        more = gettext("Your answers are saved. There is now more to answer about the same case.")
        again["warning"] = warning or more
        return _desk(request, member, following, **again)
    if request.htmx:  # type: ignore[attr-defined]
        return _desk(request, member, following, warning=warning)
    if warning:
        messages.warning(request, warning)
    return redirect("label", member.project.slug)


def _warning(project: Project, fates: Mapping[int, Fate]) -> str:
    """Why labels do not count. It names their criteria, unless all went the same way."""
    sentences = []
    for fate in filter(WARNINGS.__contains__, dict.fromkeys(fates.values())):
        numbers = [number for number in fates if fates[number] is fate]
        names = project.criteria.filter(number__in=numbers).values_list("name", flat=True)
        sentences.append(
            str(WARNINGS[fate]) if len(numbers) == len(fates) else titled(listed(list(names)), str(WARNINGS[fate]))
        )
    return paragraph(*sentences)


@require_POST
@access.requires(Role.ANNOTATOR)
def undo(request: HttpRequest, member: Member) -> HttpResponse:
    form = UndoForm(request.POST)
    if not form.is_valid():
        raise Http404
    sent = form.cleaned_data
    key = get_object_or_404(member.project.cases, human_labels=sent["undoes"], human_labels__member=member).key
    # With JavaScript the browser tab keeps it.
    if sent["case"] and not request.htmx:  # type: ignore[attr-defined]
        unsent = {"note": sent["note"][: labels.MAX_NOTE_LENGTH], "chosen": list(chosen(request.POST).items())}
        if any(unsent.values()):
            request.session[_draft_name(sent["case"])] = unsent
    try:
        labels.before_changing(member)
        with _turn(member, key):
            undone = labels.withdraw(member, key, sent["undoes"])
            following = queue.claim(member)
            came_back = following.case if following.case and following.case.key == key else None
            asked = {one.pk for one in queue.questions(member, came_back)} if came_back else set()
            still_asked = {one.pk for one in member.project.asked}
            if undone and undone.emptied and not (came_back and undone.emptied & still_asked <= asked):
                # Refuse the undo, or the person would lose this label and give its correction to the next case.
                sentence = gettext(
                    "That case cannot come back to you, so your label stands. Change it under My labels."
                )
                raise Refusal("case_closed", sentence)
    except Refusal as refusal:
        return _refuse(request, refusal)
    withdrawn = undone.labels if undone else []
    if not (came_back and (not undone or undone.emptied)):
        page = _own_case(request, member, key, withdrawn=withdrawn)
        if page:
            return page
    said = {label.criterion.number: label.value for label in withdrawn if came_back}
    return _desk(request, member, following, withdrawn=withdrawn, chosen=said)


@access.requires(Role.ANNOTATOR)
def change(request: HttpRequest, member: Member, key: int) -> HttpResponse:
    if page := _own_case(request, member, key):
        return page
    get_object_or_404(member.labels.filter(case__key=key, adjudicated=False)[:1])
    messages.warning(request, gettext("Your label for that case no longer stands, so there is none to change."))
    return redirect("label", member.project.slug)


@access.requires(Role.ANNOTATOR)
def my_labels(request: HttpRequest, member: Member) -> HttpResponse:
    asked = member.project.asked
    own = labels.own(member).filter(criterion__in=asked).prefetch_related("case", "criterion")
    page = Paginator(own, 50 * len(asked)).get_page(request.GET.get("page"))
    by_case = groupby(page, lambda label: label.case)
    rows = [(list(given), content.snippet(case, member.project.fields)) for case, given in by_case]
    return render(request, "labeling/desk/my_labels.html", {"page": page, "rows": rows})


def _draft_name(key: int) -> str:
    """Where the session keeps the note and the answers for this case that an undo left unsent."""
    return f"draft:{key}"


def _own_case(
    request: HttpRequest, member: Member, key: int, chosen: Mapping[int, str] | None = None, **context: Any
) -> HttpResponse | None:
    """The desk with this case and the person's standing labels for it. None if they have none.

    `chosen` are answers that they sent and that were not saved.
    """
    case, asked = member.project.cases.filter(key=key).first(), labels.questions(member.project)
    given = list(case.human_labels.filter(member=member, adjudicated=False).order_by("pk")) if case else []
    standing = [label for label in given if not label.superseded]
    latest = {label.criterion_id: label for label in standing}
    mine = [latest[criterion.pk] for criterion in asked if criterion.pk in latest]
    if case is None or not mine:
        return None
    if blindness.has_seen(member, case):
        sentence = gettext("You have been shown this case’s other answers, so a change will not count.")
        context.setdefault("warning", sentence)
    marked = {one.number: latest[one.pk].value for one in asked if one.pk in latest} | dict(chosen or {})
    questions = [Question(one, latest.get(one.pk), marked[one.number]) for one in asked if one.number in marked]
    context = {"mine": mine, "note": standing[-1].note, "after": given[-1].pk, **context}
    return _desk(request, member, queue.Next(case), questions, None, **context)


def _desk(
    request: HttpRequest,
    member: Member,
    following: queue.Next,
    questions: Sequence[Question] = (),
    chosen: Mapping[int, str] | None = None,
    **given: Any,
) -> HttpResponse:
    if following.case is None and member.project.pending_import:
        # The import may yet bring them a case, or close all the rest. This turn waits for it.
        with locking.turn(member.project) as member.project:
            following = queue.claim(member)
    project, case = member.project, following.case
    asked, last = labels.questions(project), labels.latest(member)
    if case and (draft := request.session.get(_draft_name(case.key))):
        given["note"], chosen = draft["note"], dict(draft["chosen"])
    if case and not questions:
        questions = [Question(one, None, (chosen or {}).get(one.number, "")) for one in queue.questions(member, case)]
    context = {
        "project": project,
        "urls": _urls(project.slug),
        "case": case,
        "held": following.held,
        "leftover": None if case or following.held else queue.leftover(member),
        "content": case and content.render(case, project.fields, in_panes=True),
        "after": getattr(case, "last_own", None) or 0,
        "note": getattr(case, "last_note", None) or "",
        "questions": questions,
        "without_rubric": [one.criterion for one in questions if not one.criterion.rubric.text and member.administers],
        "several": len(questions) > 1,
        "news": _news(member, questions, last),
        "labelled": [one.labelled for one in asked],
        "last": last,
        # Naming these spares the template a failed search of its context for each.
        **dict.fromkeys(["mine", "warning", "withdrawn"]),
    }
    if request.htmx:  # type: ignore[attr-defined]
        return render(request, "labeling/desk/desk.html", context | given | {"swapped": True})
    context |= {"first_keys": keys.for_labels(asked[0].labels), "may_not_apply": any(c.may_not_apply for c in asked)}
    return render(request, "labeling/desk/label.html", context | given)


@lru_cache(maxsize=256)
def _urls(slug: str) -> dict[str, str]:
    return {name: reverse(name, args=[slug]) for name in ("label", "undo", "my_labels", "edit_rubric")}


def _news(member: Member, questions: Sequence[Question], last: list[HumanLabel]) -> list[tuple[str, rubrics.Changes]]:
    """What has changed in the rubrics on screen, each with its criterion's name where there are several."""
    read, named = {label.rubric_id for label in last}, len(member.project.asked) > 1
    unread = [question.criterion for question in questions if question.criterion.rubric.pk not in read]
    return [(one.name if named else "", changes) for one in unread if (changes := rubrics.news(member, one))]


def _refuse(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if request.htmx:  # type: ignore[attr-defined]
        return HttpResponse(str(refusal), status=422, content_type="text/plain; charset=utf-8")
    context = {"sentence": refusal, "note": request.POST.get("note", "")}
    return render(request, "labeling/desk/refused.html", context, status=422)
