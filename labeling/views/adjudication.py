from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext, gettext_lazy

from kappadesk.domain.reference import Status
from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN
from labeling import access, adjudication, blindness, content, labels, question
from labeling.models import Case, Criterion, Member, Role, Seen
from labeling.views.forms import KeyField, TextField, refusal_shown

_ = gettext_lazy


class RulingForm(forms.Form):
    label = forms.ChoiceField(label=_("Your ruling"), widget=forms.RadioSelect)
    reason = TextField(2, label=_("Reason"), max_length=labels.MAX_NOTE_LENGTH)
    replaces = KeyField(required=False)
    rubric = KeyField(required=False)

    def __init__(self, criterion: Criterion, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        offered = [
            *zip(criterion.labels, criterion.labels, strict=True),
            (UNKNOWN, _("Exclude the case: nobody could tell")),
            *[(NOT_APPLICABLE, _("The question does not apply to this case"))] * criterion.may_not_apply,
        ]
        self.fields["label"].choices = offered  # type: ignore[attr-defined]


class WithdrawForm(forms.Form):
    withdraw = KeyField()


@access.requires(Role.REVIEWER)
def start(request: HttpRequest, member: Member) -> HttpResponse:
    """Go to the first case that waits on the named criterion or, if none is named, on any."""
    project = member.project
    named = access.criterion_of(request, project) if request.GET.get("criterion") else None
    for criterion in [named] if named else project.asked:
        if case := adjudication.next_case(adjudication.waiting(member, criterion)):
            return _to_ruling(criterion, case)
    asked = [named] if named else project.asked
    unchecked = sum(len(adjudication.on_one_word(criterion)) for criterion in asked)
    scope = {"on_one_word": unchecked, "may_invite": member.administers}
    context = {"criterion": named} | scope | _excluded(asked)
    return render(request, "labeling/adjudication/nothing_to_settle.html", context)


@access.requires(Role.REVIEWER)
def my_rulings(request: HttpRequest, member: Member) -> HttpResponse:
    page = Paginator(adjudication.own(member).prefetch_related("case", "criterion"), 50).get_page(
        request.GET.get("page")
    )
    for ruling in page:
        ruling.criterion.project = member.project
    rows = [(ruling, content.snippet(ruling.case, member.project.fields)) for ruling in page]
    return render(request, "labeling/adjudication/my_rulings.html", {"page": page, "rows": rows})


@access.requires(Role.REVIEWER)
def ruling(request: HttpRequest, member: Member, key: int) -> HttpResponse:
    project = member.project
    criterion = access.criterion_of(request, project)
    case = get_object_or_404(project.cases, key=key)
    if "withdraw" in request.POST:
        return _withdraw(request, member, criterion, case)
    if not adjudication.is_open(criterion, case):
        if "reason" in request.POST:
            sentence = gettext(
                "Your ruling was not saved: that case’s labels changed, and leave nothing to settle. "
                "Your reason was: {reason}"
            )
            messages.error(request, sentence.format(reason=request.POST["reason"][: labels.MAX_NOTE_LENGTH]))
        return redirect("adjudicate", project.slug)
    shown = blindness.show(member, [case.pk], confirmed="confirm" in request.POST, seen=Seen.COLLEAGUES)
    given = list(case.human_labels.filter(criterion=criterion, superseded=None).order_by("pk")) if shown else []
    standing = next((label for label in given if label.adjudicated), None)
    mine = standing if standing and standing.member_id == member.pk else None
    waiting = adjudication.waiting(member, criterion)
    following = adjudication.next_case(waiting, after=case)

    on_screen = {"replaces": standing and standing.pk, "rubric": criterion.rubric.number}
    said = {"label": mine.value, "reason": mine.note} if mine else {}
    form = RulingForm(criterion, request.POST if shown and "reason" in request.POST else None, initial=on_screen | said)
    if form.is_valid():
        with refusal_shown(request):
            sent = form.cleaned_data
            adjudication.rule(
                member,
                criterion,
                case,
                sent["label"],
                sent["reason"],
                replaces=sent["replaces"],
                rubric=sent["rubric"],
            )
            messages.success(request, gettext("Your ruling is saved."))
            if mine:
                return redirect("my_rulings", project.slug)
            return _to_ruling(criterion, following) if following else redirect("adjudicate", project.slug)
        form = RulingForm(criterion, initial=form.cleaned_data | on_screen)

    counts = {name: cases.count() for name, cases in waiting._asdict().items()}
    asked = question.split(criterion.rubric.text)
    context = {
        "criterion": criterion,
        "content": content.render(case, project.fields, in_panes=True),
        "question": asked.question or question.default(criterion.ordinal),
        "defined": any(definition for _label, definition in criterion.rubric.definitions),
        "instructions": asked.instructions and content.instructions(asked.instructions),
        "shown": shown,
        "given": given,
        "mine": mine,
        "may_rule": adjudication.may_rule(member, criterion, case),
        "form": form,
        "following": following,
        "waiting": counts,
        "waiting_in_all": sum(counts.values()),
    }
    return render(request, "labeling/adjudication/ruling.html", context | _excluded([criterion]))


def _withdraw(request: HttpRequest, member: Member, criterion: Criterion, case: Case) -> HttpResponse:
    form = WithdrawForm(request.POST)
    if form.is_valid():
        with refusal_shown(request):
            adjudication.withdraw(member, criterion, case, form.cleaned_data["withdraw"])
            messages.success(request, gettext("Your ruling is withdrawn."))
    return _to_ruling(criterion, case)


def _to_ruling(criterion: Criterion, case: Case) -> HttpResponse:
    return redirect(reverse("ruling", args=[criterion.project.slug, case.key]) + criterion.query)


def _excluded(criteria: list[Criterion]) -> dict[str, Any]:
    counts = [(criterion, criterion.cases_with(Status.EXCLUDED).count()) for criterion in criteria]
    return {"excluded": [pair for pair in counts if pair[1]], "excluded_status": Status.EXCLUDED.value}
