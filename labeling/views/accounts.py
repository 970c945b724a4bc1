"""Signing in, one-time links and passwords."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.db import transaction
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from kappadesk.domain.messages import nearest
from labeling import access, languages, links, locking, sign_in, team
from labeling.models import Link, LinkPurpose, Member, Role
from labeling.views.forms import refusal_shown
from labeling.views.sign_on import connecting_address


class SignIn(LoginView):
    template_name = "labeling/accounts/sign_in.html"

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        languages.carry_over(self.request, form.get_user())
        sign_in.remember_browser(response, form.get_user())
        return response


@login_not_required
@require_POST
def choose_language(request: HttpRequest) -> HttpResponse:
    languages.choose(request, nearest(request.POST.get("language", "")))
    back = request.POST.get("next", "")
    return HttpResponseRedirect(back) if url_has_allowed_host_and_scheme(back, None) else redirect("projects")


def _plain_help(form: BaseForm) -> None:
    for name, field in form.fields.items():
        field.help_text = _("At least 10 characters.") if name.endswith("password1") else ""
    if "username" in form.fields:
        form.fields["username"].help_text = _("It stands beside each of your labels. No spaces.")


def _enter(request: HttpRequest, user: User, link: Link) -> HttpResponse:
    return sign_in.enter(request, user, link.project.url if link.project else "")


def _set_password(form: Any) -> User:
    with transaction.atomic():
        user = form.save()
        links.end_all(user)
    return user


def _accept(link: Link, user: User) -> None:
    if link.purpose == LinkPurpose.FIRST_ADMIN:
        User.objects.filter(pk=user.pk).update(is_superuser=True)
        links.end_all(user)
    elif link.project and link.role is not None:
        present = Member.objects.filter(project=link.project, user=user, removed=False).first()
        if not (present and Role(present.role).covers(Role(link.role))):
            team.join(link.project, user, Role(link.role), link.issuer)


@login_not_required
@never_cache
def follow_link(request: HttpRequest, token: str) -> HttpResponse:
    """Only a link from the command line acts on being opened: a chat program's preview would use up the others."""
    link = links.find(token)
    if link is None:
        sentence = _("It has been used or withdrawn, or has expired. Ask an admin for a new one, or sign in.")
        return render(
            request, "server/failure.html", {"title": _("This link no longer works"), "sentence": sentence}, status=410
        )

    if link.purpose == LinkPurpose.SIGN_IN and link.user and request.method == "GET":
        with refusal_shown(request):
            links.use(link)
            return _enter(request, link.user, link)
        return redirect("sign_in")

    if request.POST and link.project_id:
        # Within the transactions below, their short turns would be one long one.
        locking.finish_pending(link.project_id)
    if link.user is None and request.user.is_authenticated and "join" in request.POST:
        with refusal_shown(request), transaction.atomic():
            links.use(link)
            _accept(link, access.user_of(request))
            return _enter(request, access.user_of(request), link)
        return redirect("projects")

    sent = request.POST if request.POST and settings.PASSWORDS else None
    form: Any = SetPasswordForm(link.user, sent) if link.user else UserCreationForm(sent)
    _plain_help(form)
    if form.is_valid():
        with refusal_shown(form), transaction.atomic():
            links.use(link)
            user = _set_password(form)
            _accept(link, user)
            return _enter(request, user, link)
    return render(request, "labeling/accounts/link.html", {"link": link, "token": token, "form": form})


def account(request: HttpRequest) -> HttpResponse:
    user = access.user_of(request)
    context: dict[str, Any] = {"connect": connecting_address(request)}
    if not settings.PASSWORDS or hasattr(user, "identity"):
        return render(request, "labeling/accounts/account.html", context)
    form = (PasswordChangeForm if user.has_usable_password() else SetPasswordForm)(user, request.POST or None)
    _plain_help(form)
    if form.is_valid():
        update_session_auth_hash(request, _set_password(form))
        messages.success(request, _("Your password is set."))
        return redirect("projects")
    return render(request, "labeling/accounts/account.html", context | {"form": form})
