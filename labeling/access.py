"""Who may open what."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import resolve, reverse
from django.utils.translation import gettext as _

from kappadesk.domain.messages import LANGUAGES
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import is_storable
from labeling import criteria, locking, team
from labeling.models import Criterion, Member, Project, Role

View = Callable[..., HttpResponseBase]


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: View) -> Any:
        # A redirect would swap the sign-in page in over a label that was not saved.
        if "HX-Request" in request.headers:
            sentence = _("You are signed out. Sign in from another tab, then reload this one.")
            return HttpResponse(sentence, status=401, content_type="text/plain; charset=utf-8")
        if request.method == "POST":
            # Signing in ends in a GET, which a form's address may not take. So go back to the form's own page.
            return redirect_to_login(request.headers.get("Referer", reverse("projects")))
        return super().handle_no_permission(request, view_func)


def user_of(request: HttpRequest) -> User:
    assert isinstance(request.user, User), "the middleware lets no stranger this far"
    return request.user


def member_of(user: User, slug: str) -> Member:
    """The user's membership. A site admin joins any project on first opening it, and the log says so."""
    if not is_storable(slug):
        # PostgreSQL would refuse the query.
        raise Http404
    try:
        member = Member.objects.select_related("project").get(project__slug=slug, user=user, removed=False)
    except Member.DoesNotExist:
        if not user.is_superuser:
            raise Http404 from None
        member = team.join(get_object_or_404(Project, slug=slug), user, Role.ADMIN, actor=user.username)
    member.user = user
    return member


def requires(*roles: Role, find: Callable[[User, str], Member] = member_of) -> Callable[[View], View]:
    """Turn `view(request, member, ...)` into a view of `/p/<slug>/...` for members whose role covers one of these."""

    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, slug: str, **parts: Any) -> HttpResponseBase:
            member = find(user_of(request), slug)
            if not any(map(Role(member.role).covers, roles)):
                raise PermissionDenied(_only_for(max(roles), member))
            if request.method == "POST" and Role.ANNOTATOR not in roles and member.project.pending_import:
                locking.finish_pending(member.project_id)
            request.member = member  # type: ignore[attr-defined]
            response = view(request, member, **parts)
            response.headers.setdefault("Cache-Control", "no-store")
            return response

        guarded.roles = roles  # type: ignore[attr-defined]
        return guarded

    return guard


def may_open(member: Member, path: str) -> bool:
    """Whether this member's role opens the page at one of the project's paths."""
    return any(map(Role(member.role).covers, resolve(path).func.roles))  # type: ignore[attr-defined]


def criterion_of(request: HttpRequest, project: Project) -> Criterion:
    """The criterion that a page’s address names by `?criterion=NAME`. A page that names none opens on the first.

    A form must name it where there are several, so that nothing is done to the first by mistake.
    """
    name = request.GET.get("criterion") or request.POST.get("criterion")
    if request.POST.get("criterion") == "" and not name:
        # The form was drawn while the project's first criterion was alone and had no name.
        return project.criteria.get(number=1)
    try:
        return criteria.named(project, name) if name or request.method == "POST" else project.asked[0]
    except Refusal as refusal:
        raise Http404(refusal) from None


def _only_for(role: Role, member: Member) -> str:
    if member.audits:
        return _("An auditor reads the reports, the frozen files, the rubric and the log, and changes nothing.")
    if role == Role.ADMIN:
        return _("This page is for the project’s admins. An admin can change your role.")
    return _("This page is for the project’s reviewers. An admin can change your role.")


def may_create_projects(user: User) -> bool:
    """A project's admin can spend the server's provider keys, so only those who already can may start another."""
    return user.is_superuser or user.memberships.filter(role=Role.ADMIN, removed=False).exists()


def page_context(request: HttpRequest) -> dict[str, Any]:
    member = getattr(request, "member", None)
    ways_in = {"sign_on": bool(settings.OIDC_ISSUER), "passwords": settings.PASSWORDS, "languages": LANGUAGES}
    return ways_in | ({"member": member, "project": member.project} if member else {})
