from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext, gettext_lazy
from django.views.decorators.http import require_POST

from labeling import access, tokens
from labeling.models import Member, Role
from labeling.views import new_secrets


class TokenForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("What it is for"), max_length=100)
    role = forms.TypedChoiceField(
        label=gettext_lazy("Role"),
        coerce=int,
        widget=forms.RadioSelect,
        initial=Role.REVIEWER.value,
        choices=[
            (Role.REVIEWER.value, gettext_lazy("Reviewer: reads reports and runs.")),
            (
                Role.ADMIN.value,
                gettext_lazy("Admin: also imports and undoes, runs judges, and changes criteria and policies."),
            ),
        ],
    )
    reads_cases = forms.BooleanField(
        label=gettext_lazy("It can read cases and labels"),
        help_text=gettext_lazy("Once it has read a case’s answers, you can no longer label that case blind."),
        initial=True,
        required=False,
    )
    makes_projects = forms.BooleanField(
        label=gettext_lazy("It can also make projects"),
        help_text=gettext_lazy(
            "You become each one’s admin. Each gets its own token, which stays when this one is revoked."
        ),
        required=False,
    )

    def clean_makes_projects(self) -> bool:
        if self.cleaned_data["makes_projects"] and self.cleaned_data.get("role") != Role.ADMIN:
            raise forms.ValidationError(gettext("Only an admin’s token can make projects."))
        return self.cleaned_data["makes_projects"]


@access.requires(Role.ADMIN)
def index(request: HttpRequest, member: Member) -> HttpResponse:
    form, secret = TokenForm(request.POST or None), new_secrets.taken(request)
    if form.is_valid():
        secret = tokens.issue(member, **form.cleaned_data)
        return new_secrets.give(request, secret)
    context = {"form": form, "secret": tokens.find(secret) and secret, "tokens": member.project.tokens.order_by("pk")}
    return render(request, "labeling/accounts/tokens.html", context)


@require_POST
@access.requires(Role.ADMIN)
def revoke(request: HttpRequest, member: Member, token: int) -> HttpResponse:
    if found := member.project.tokens.filter(pk=token).first():
        tokens.revoke(member, found)
    messages.success(request, gettext("The token is revoked."))
    return redirect("tokens", member.project.slug)
