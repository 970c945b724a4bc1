from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from labeling.models.cases import Case
from labeling.models.projects import Project


class Role(models.IntegerChoices):
    """An auditor reads and an annotator labels. A reviewer may do all that both may, and an admin all that it may."""

    AUDITOR = 0, _("auditor")
    ANNOTATOR = 1, _("annotator")
    REVIEWER = 2, _("reviewer")
    ADMIN = 3, _("admin")

    def covers(self, other: "Role") -> bool:
        return self == other or (self >= Role.REVIEWER and self > other)


class Member(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="members", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)
    # The name on this person's labels: their user name, unless another rater had it when they joined.
    rater = models.CharField(max_length=150)
    joined = models.DateTimeField(default=timezone.now)
    # A removed member keeps the row, and so the record of what they were shown.
    removed = models.BooleanField(default=False)
    # A group at the sign-on provider gave the role, and takes it away again. An admin's own change ends that.
    by_group = models.BooleanField(default=False)
    has_labelled = models.BooleanField(default=False)
    # Every case up to this primary key has had its answers shown to this person, by a download.
    shown_through = models.BigIntegerField(default=0)

    # The lease: the one case on this person's screen.
    holds = models.ForeignKey(Case, models.SET_NULL, null=True, related_name="+")
    holds_since = models.DateTimeField(null=True)
    # No case before this position is open to this person, so the queue need not look there again.
    cursor = models.BigIntegerField(null=True)
    # The same among the awaited cases.
    routed_cursor = models.BigIntegerField(null=True)
    # The sample's order gave the held case, and not the routing.
    holds_drawn = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "user"], name="one_membership"),
            models.UniqueConstraint(fields=["project", "rater"], name="one_member_a_rater"),
        ]

    @property
    def name(self) -> str:
        return self.user.username

    @property
    def audits(self) -> bool:
        return self.role == Role.AUDITOR

    @property
    def reviews(self) -> bool:
        return self.role >= Role.REVIEWER

    @property
    def administers(self) -> bool:
        return self.role >= Role.ADMIN


class Identity(models.Model):
    """Who an account's owner is to the sign-on provider. Such an account has no password."""

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    subject = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_an_identity")]


class Preference(models.Model):
    """Without one, pages follow the browser's language."""

    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    language = models.CharField(max_length=10)


class LinkPurpose(models.TextChoices):
    FIRST_ADMIN = "first_admin"
    INVITATION = "invitation"
    RESET = "reset"
    SIGN_IN = "sign_in"


class Link(models.Model):
    """A one-time link. Only its hash is stored, and using it deletes it."""

    digest = models.CharField(max_length=64, unique=True)
    purpose = models.CharField(max_length=12, choices=LinkPurpose)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="links")
    role = models.PositiveSmallIntegerField(choices=Role, null=True)
    issuer = models.CharField(max_length=150, blank=True)
    expires = models.DateTimeField()


class Token(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    role = models.PositiveSmallIntegerField(choices=Role)
    digest = models.CharField(max_length=64, unique=True)
    issuer = models.CharField(max_length=150)
    created = models.DateTimeField(default=timezone.now)
    reads_cases = models.BooleanField(default=True)
    # Each such project has a token of its own, which outlives this one. So its maker must have asked for this.
    makes_projects = models.BooleanField(default=False)

    @property
    def actor(self) -> str:
        """Its name in the log."""
        return f"token {self.name}"
