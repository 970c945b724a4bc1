"""A judge's probes: their results, and starting those that need a run."""

from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from calibration import runs
from calibration.models import Purpose, Version
from calibration.views.judges import judge_of
from kappadesk.analysis import finding_wording
from kappadesk.analysis.lengths import two_answers
from kappadesk.analysis.probes import TwoAnswers
from kappadesk.stats.contrasts import MIN_CASES
from labeling import access
from labeling.models import Member, Role
from labeling.views.forms import refusal_shown
from reports.loading.studies import latest_versions, load_study
from reports.tuning import probing


class SwapForm(forms.Form):
    first_field = forms.ChoiceField(label=gettext_lazy("First answer"))
    first_label = forms.ChoiceField(label=gettext_lazy("The label that chooses it"))
    second_field = forms.ChoiceField(label=gettext_lazy("Second answer"))
    second_label = forms.ChoiceField(label=gettext_lazy("The label that chooses it"))

    def __init__(self, version: Version, data: Any, void: tuple[TwoAnswers, ...]) -> None:
        labels = version.judge.criterion.labels
        guess = probing.swap_setup(version.judge.versions.all(), void) or two_answers(version.fields, labels)
        guess = None if guess in void else guess
        first, second = zip(*guess, strict=True) if guess else ((), ())
        super().__init__(data, initial=dict(zip(self.base_fields, (*first, *second), strict=False)))
        self.guessed = guess is not None
        for name, field in self.fields.items():
            assert isinstance(field, forms.ChoiceField)
            field.choices = [
                ("", _("Choose…")),
                *((each, each) for each in (version.fields if "field" in name else labels)),
            ]

    def two(self) -> TwoAnswers:
        given = self.cleaned_data
        return TwoAnswers((given["first_field"], given["second_field"]), (given["first_label"], given["second_label"]))


@access.requires(Role.REVIEWER)
def probes(request: HttpRequest, member: Member, judge_pk: int) -> HttpResponse:
    judge = judge_of(member, judge_pk)
    version = next((each for each in latest_versions(judge.criterion) if each.judge_id == judge.pk), None)
    if request.method == "POST" and not member.administers:
        raise PermissionDenied(_("Only the project’s admins start a run."))
    if version is None:
        return render(request, "reports/tuning/probes.html", {"judge": judge})
    loaded = load_study(judge.criterion, versions=[version])
    standing, findings = loaded.standings[judge.name], loaded.study.judges[0].findings
    found, void = standing.probes, standing.evidence.void
    form = SwapForm(version, request.POST if "swap" in request.POST else None, void)
    if request.method == "POST" and (not form.is_bound or form.is_valid()):
        with refusal_shown(request):
            probing.start(version, member.name, form.two() if form.is_bound else None)
        return redirect(request.path)

    last_runs = {run.purpose: run for run in version.runs.filter(noise_of=None).order_by("pk")}
    context = {
        "judge": judge,
        "version": version,
        "form": form,
        "probes": {kind: [each for each in found if each.kind == kind] for kind in ("length", "stability", "position")},
        "owed": next(
            (finding_wording.text(each.code, each.values) for each in findings if each.code == "position_unprobed"), ""
        ),
        "repeat_run": last_runs.get(Purpose.REPEAT),
        "swap_run": last_runs.get(Purpose.SWAP),
        "obstacle": runs.obstacle(version),
        "to_repeat": probing.unprobed(version, Purpose.REPEAT).count(),
        "to_swap": probing.unprobed(version, Purpose.SWAP, void).count(),
        "least": MIN_CASES,
        "tolerance": f"{100 * judge.criterion.policy.max_bias:g}",
    }
    return render(request, "reports/tuning/probes.html", context)
