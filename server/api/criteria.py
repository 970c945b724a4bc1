"""A project's questions: adding one, and changing its name, place, rubric or policy."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any, get_type_hints

from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_noop as _
from ninja import Field, Schema
from ninja.errors import HttpError
from pydantic import FiniteFloat, TypeAdapter, ValidationError

from kappadesk.domain.policy import Policy
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale
from kappadesk.domain.wording import quoted
from labeling import criteria, locking, projects, rubrics
from labeling.models import Criterion, Role
from server.api.base import PROJECT, Sent, Text, allowed, operation


class NewCriterion(Sent):
    name: Text = Field("", description=_("A project’s only criterion needs none."))
    labels: list[Text] = Field(description=_("The scale, in order."))
    ordinal: bool = False
    rubric: Text = Field("", max_length=100_000, description=_("The instructions that people and judges read."))
    definitions: dict[Text, Text] = Field({}, description=_("What each label means."))
    may_not_apply: bool = Field(False, description=_("Whether people may answer “does not apply”."))

    @property
    def scale(self) -> Scale:
        _check_among(self.definitions, self.labels, "definitions")
        return Scale(tuple(self.labels), self.ordinal)

    @property
    def terms(self) -> dict[str, Any]:
        return {"text": self.rubric, "definitions": self.definitions, "may_not_apply": self.may_not_apply}


class CriterionChange(Sent):
    name: Text | None = None
    place: int | None = Field(None, ge=1, description=_("Where it is asked, from 1."))
    retired: bool | None = None
    may_not_apply: bool | None = None
    rubric: Text | None = Field(None, max_length=100_000)
    definitions: dict[Text, Text] = Field({}, description=_("Those that change. A new label joins the scale."))
    changes_meaning_of: list[Text] | None = Field(
        None, description=_("Labels whose cases go back to the queue. Without it the new rubric is a clarification.")
    )
    policy: dict[str, FiniteFloat | Text | dict[Text, FiniteFloat]] = Field(
        {}, description=_("The thresholds that change, such as min_kappa.")
    )


class CriterionState(Schema):
    number: int = Field(description=_("It never changes."))
    name: str
    labels: list[str]
    ordinal: bool
    may_not_apply: bool
    retired: bool
    labelled: int = Field(description=_("How many cases people have labelled."))
    rubric: str = Field(validation_alias="rubric.text")
    definitions: dict[str, str]
    policy: dict[str, Any]

    @staticmethod
    def resolve_definitions(criterion: Criterion) -> dict[str, str]:
        return dict(criterion.rubric.definitions)

    @staticmethod
    def resolve_policy(criterion: Criterion) -> dict[str, Any]:
        return asdict(criterion.policy)


@operation(
    "POST",
    f"{PROJECT}/criteria",
    CriterionState,
    _("Add a criterion"),
    _("It is asked first of the cases already drawn. One of that name and scale is left as it is. Role: admin."),
)
def add_criterion(request: HttpRequest, slug: str, body: NewCriterion) -> Criterion:
    token = allowed(request, slug, Role.ADMIN)
    with locking.turn(token.project) as project:
        found = criteria.find(project, body.name)
        if found and found.scale == body.scale and not found.retired:
            return found
        return criteria.add(project, body.name, body.scale, token.actor, **body.terms)


@operation(
    "PATCH",
    f"{PROJECT}/criteria/{{int:number}}",
    CriterionState,
    _("Change a criterion"),
    _("What is not given stays as it is. Role: admin."),
)
def change_criterion(request: HttpRequest, slug: str, number: int, body: CriterionChange) -> Criterion:
    token = allowed(request, slug, Role.ADMIN)
    locking.before_revising(token.project)
    with locking.turn(token.project) as project:
        criterion = next((one for one in project.criteria.all() if one.number == number), None)
        if criterion is None:
            raise HttpError(404, gettext("The project has no criterion of that number."))
        if body.name is not None:
            criteria.rename(criterion, body.name, token.actor)
        if body.retired is not None:
            (criteria.retire if body.retired else criteria.bring_back)(criterion, token.actor)
        if body.place:
            criteria.move(criterion, min(body.place, criteria.MOST) - 1, token.actor)
        if body.may_not_apply is not None:
            criteria.allow_not_applicable(criterion, body.may_not_apply, token.actor)
        if body.policy:
            projects.set_policy(criterion, _policy(criterion.policy, body.policy), token.actor)
        _revise(criterion, body, token.actor)
        return project.criteria.get(pk=criterion.pk)


def _policy(present: Policy, changes: dict[str, Any]) -> Policy:
    _check_among(changes, list(asdict(present)), "policy")
    typed, kinds = {}, get_type_hints(Policy)
    for name, value in changes.items():
        with suppress(ValidationError):
            typed[name] = TypeAdapter(kinds[name]).validate_python(value)
        if name not in typed or (isinstance(value, float) and abs(value) > 10**6):
            sentence = gettext("policy: “{name}” cannot be {value}.")
            raise Refusal("bad_field", sentence, name=name, value=str(value)[:100])
    return replace(present, **typed)


def _revise(criterion: Criterion, body: CriterionChange, actor: str) -> None:
    present = criterion.rubric.text, dict(criterion.rubric.definitions)
    wanted = present[0] if body.rubric is None else body.rubric, present[1] | body.definitions
    if wanted != present:
        _check_among(body.changes_meaning_of or (), list(wanted[1]), "changes_meaning_of")
        rubrics.revise(criterion, actor, *wanted, affected=body.changes_meaning_of)


def _check_among(given: Any, known: list[str], field: str) -> None:
    if strays := [name for name in given if name not in known]:
        sentence = gettext("{field}: “{name}” is not one of {known}.")
        raise Refusal("bad_field", sentence, field=field, name=strays[0][:100], known=quoted(known, 20))
