"""The People page: inviting, changing a role, password links and removing."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import resolve
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from labeling import access, links, team
from labeling.models import Link, LinkPurpose, Member, Role
from labeling.views import new_secrets
from labeling.views.forms import KeyField, refusal_shown


class ActionForm(forms.Form):
    action = forms.CharField()
    role = forms.TypedChoiceField(choices=Role.choices, coerce=int, required=False)
    target = KeyField(required=False)


@access.requires(Role.ADMIN)
def people(request: HttpRequest, member: Member) -> HttpResponse:
    if request.method == "POST":
        with refusal_shown(request):
            if path := _act(request, member):
                return new_secrets.give(request, path)
        return _back(member)
    context: dict[str, Any] = {"members": _members(member), "invitations": _invitations(member), "roles": Role.choices}
    context["usual_role"] = Role.ANNOTATOR
    if path := new_secrets.taken(request):
        context |= {"link": links.find(resolve(path).kwargs["token"]), "address": request.build_absolute_uri(path)}
    return render(request, "labeling/accounts/people.html", context)


def _act(request: HttpRequest, member: Member) -> str | None:
    """Do what the form asks, and give the path of the link if that made one."""
    form = ActionForm(request.POST)
    if not form.is_valid():
        raise Http404
    chosen, target = form.cleaned_data["role"], form.cleaned_data["target"]
    role = Role.ANNOTATOR if chosen == "" else Role(chosen)
    match form.cleaned_data["action"]:
        case "invite":
            return links.invite(member, role)
        case "reset":
            return links.reset(member, _other(member, target))
        case "withdraw":
            invitation = _invitations(member).filter(pk=target).first()
            if invitation is None:
                raise Refusal("invitation_gone", _("That invitation had already been used or withdrawn."))
            links.withdraw(member, invitation)
            messages.success(request, _("The invitation is withdrawn."))
        case "role":
            other = _other(member, target)
            team.join(member.project, other.user, role, member.name)
            messages.success(request, _("{name} is now {role}.").format(name=other.name, role=role.label))
    return None


@access.requires(Role.ADMIN)
def remove(request: HttpRequest, member: Member, member_pk: int) -> HttpResponse:
    with refusal_shown(request):
        other = _other(member, member_pk)
        if request.method != "POST":
            tokens = member.project.tokens.filter(issuer=other.name).values_list("name", flat=True)
            return render(request, "labeling/accounts/remove.html", {"other": other, "tokens": tokens})
        team.remove(other, member.name)
        messages.success(request, _("{name} is removed. Their labels stay.").format(name=other.name))
    return _back(member)


def _members(member: Member) -> QuerySet[Member]:
    present = member.project.members.filter(removed=False)
    return present.select_related("user__identity", "project").order_by("-role", "user__username")


def _other(member: Member, pk: int | None) -> Member:
    other = get_object_or_404(member.project.members, pk=pk)
    if other.removed:
        raise Refusal("member_removed", _("{name} has been removed from this project."), name=other.name)
    return other


def _invitations(member: Member) -> QuerySet[Link]:
    return links.live().filter(project=member.project, purpose=LinkPurpose.INVITATION).order_by("expires")


def _back(member: Member) -> HttpResponse:
    still_admin = _members(member).filter(pk=member.pk, role=Role.ADMIN).exists()
    return redirect("people", member.project.slug) if still_admin else redirect("projects")
