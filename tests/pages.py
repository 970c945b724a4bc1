"""Every URL of the site with the least role that may use it, and a project in which each leads somewhere."""

import re
from urllib.parse import urlencode

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import get_resolver

from calibration import questions, versions
from calibration.replies import Reading
from labeling import adjudication, links, projects, rubrics, tokens
from labeling.labels import record
from labeling.models import Role
from reports.signoff import freezing
from server.transfer import uploads
from tests import build

MARKUP = "<img src=//outside.example/x>'\""
ANYONE, SIGNED_IN, MEMBER, ANY_ADMIN = "anyone", "signed in", "any member", "an admin of any project"

_OUTSIDE_PROJECTS = {
    ANYONE: "language/ sign-in/ sign-on/ sign-on/done/ link/<token>/ api/v1/openapi.json api/v1/",
    SIGNED_IN: "/ account/ sign-out/ api/docs/ jobs/<job_pk>/ jobs/<job_pk>/cancel/",
    ANY_ADMIN: "new/ new/file/ new/file/<token>/",
}
_IN_PROJECTS = {
    MEMBER: "/ count/ rubric/",
    Role.AUDITOR: """log/ summary/ report/ report/download/ report/trend/
        frozen/ frozen/final/ frozen/<number>/ frozen/<number>/download/ frozen/<number>/document/""",
    Role.ANNOTATOR: "label/ label/undo/ label/mine/ label/<key>/",
    Role.REVIEWER: """imports/ imports/<number>/confirm/ jobs/ jobs/<job_pk>/file/
        adjudicate/ adjudicate/mine/ adjudicate/<key>/
        cases/ cases/<key>/ annotators/ export/ holdout/ sampling/ sampling/offer/ next/
        judges/ judges/<judge_pk>/ judges/<judge_pk>/versions/<number>/ judges/<judge_pk>/improve/
        judges/<judge_pk>/suggestions/<number>/
        judges/<judge_pk>/probes/ runs/<run_pk>/ runs/<run_pk>/progress/ report/cases/
        report/labels/ frozen/final/change/ frozen/new/ frozen/<number>/sign/
        judges/<judge_pk>/versions/<number>/verdict/
        report/trend/labels/
        judges/<judge_pk>/versions/<number>/download/""",
    Role.ADMIN: """annotators/set-aside/ imports/<number>/undo/
        settings/criteria/ settings/criteria/new/ settings/criteria/<number>/
        rubric/edit/ settings/ settings/people/ settings/tokens/ settings/tokens/<token>/revoke/
        settings/people/<member_pk>/remove/ settings/monitoring/
        upload/ upload/<token>/ sampling/on/ sampling/off/ judges/new/
        judges/<judge_pk>/versions/new/ judges/<judge_pk>/versions/<number>/run/
        judges/<judge_pk>/versions/<number>/smoke-test/ judges/<judge_pk>/versions/<number>/listing/
        judges/<judge_pk>/versions/<number>/use/ judges/<judge_pk>/versions/<number>/models/
        judges/<judge_pk>/suggest/ judges/<judge_pk>/rename/ judges/<judge_pk>/retire/ judges/<judge_pk>/restore/
        judges/<judge_pk>/improve/run/ runs/<run_pk>/cancel/ runs/<run_pk>/resume/ runs/<run_pk>/retry/
        frozen/schedule/ frozen/<number>/recheck/<judge_pk>/""",
}
RULES = {route.lstrip("/"): rule for rule, routes in _OUTSIDE_PROJECTS.items() for route in routes.split()} | {
    f"p/<slug>/{route.lstrip('/')}": rule for rule, routes in _IN_PROJECTS.items() for route in routes.split()
}
_IN_THE_API = {
    ("get", Role.REVIEWER): "/ /report /cases /labels /judges /runs /runs/<id> /trend /comparison /monitoring "
    "/in-force /final-labels",
    ("get", Role.ADMIN): "/imports /imports/<number>/undo /runs/<id>/questions",
    ("post", Role.ADMIN): "/criteria /cases /labels /parts /imports /imports/<number>/undo /judges /runs "
    "/runs/<id>/cancel /function-runs /runs/<id>/replies",
    ("patch", Role.ADMIN): "/ /criteria/<number> /judges/<id> /monitoring",
}
# The least role for each route and method.
API_RULES = {("api/v1/projects", "get"): Role.REVIEWER, ("api/v1/projects", "post"): Role.ADMIN} | {
    (f"api/v1/projects/<slug>{route.rstrip('/')}", method): role
    for (method, role), routes in _IN_THE_API.items()
    for route in routes.split()
}


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + re.sub(r"<\w+:", "<", str(pattern.pattern))
        yield from routes(pattern.url_patterns, route) if hasattr(pattern, "url_patterns") else [route]


class Scene:
    """Markup stands in every text that a user or a judge can write, and PLANTED in every answer."""

    def __init__(self):
        yes, no = scale = (f"yes {MARKUP}", "no")
        project = self.project = build.project(f"Walk {MARKUP}", scale)
        content = {MARKUP: MARKUP, "transactions": [{"from": MARKUP, "to": "b", "amount": 5, "date": "2026-01-01"}]}
        rows = [
            {"name": f"PLANTED-id-{n} {MARKUP}", "typology": f"PLANTED-{n % 2} {MARKUP}", "truth": scale[n % 2]}
            | {"system": f"PLANTED-{n % 2} {MARKUP}", "task_id": f"PLANTED-{n // 2}", **content}
            for n in range(70)
        ]
        cases = build.add_cases(project, rows)
        for case in cases:
            project.cases.filter(pk=case.pk).update(truths={"truth": [case.truth, f"PLANTED {MARKUP}"]})
        projects.set_overlap(project, 100, 2, "test")
        self.people = {role: build.member(project, role.name.lower()) for role in Role}
        admin, first, second = self.people[Role.ADMIN], *(build.member(project, f"PLANTED-{n}") for n in (1, 2))
        rubrics.revise(project.asked[0], admin.name, f"# Read\n{MARKUP}", {yes: MARKUP, no: MARKUP}, note=MARKUP)
        for number, case in enumerate(cases[:60]):
            record(first, case.key, case.truth, f"PLANTED-note {MARKUP}")
            if number < 10:
                record(second, case.key, scale[(number + (number < 2)) % 2], f"PLANTED-note {MARKUP}")
        adjudication.rule(admin, project.asked[0], cases[1], no, f"PLANTED-ruling {MARKUP}")
        self.own = {role: cases[20 + role] for role in Role}
        for role, case in self.own.items():
            if role != Role.AUDITOR:
                record(self.people[role], case.key, case.truth, MARKUP)

        project.refresh_from_db()
        version = versions.add_judge(project.asked[0], f"PLANTED {MARKUP}", admin.name, provider="local", model=MARKUP)
        answers = {
            case.name: Reading(f"PLANTED {MARKUP}" if n % 9 == 3 else case.truth, f"PLANTED-reason-{n} {MARKUP}")
            for n, case in enumerate(cases)
        }
        self.run = build.run(version, answers.get, actor=admin.name)
        build.judge(project, "other", {case.name: case.truth for case in cases})
        assert not questions.wanted(version)
        figures = {"cases": 20, "before": 0.5, "after": 0.9, "mended": 4, "broken": 0}
        found = {"state": "finished", "text": MARKUP, "figures": figures, "studied": [cases[0].name]}
        limits = {"cap": 5, "token_cap": 5, "most_rounds": 8}
        version.judge.suggestions.create(number=1, base=version, provider="local", model=MARKUP, **limits, **found)
        freezing.freeze(project, admin.name)
        tokens.issue(admin, MARKUP, Role.REVIEWER)

        file = f"case_id,{MARKUP},human\nx,a,no\ny,b,{MARKUP}\n".encode()
        self.uploads = {
            start: uploads.keep(admin.user, target, [SimpleUploadedFile("a.csv", file)]).token
            for start, target in (("p/", project), ("new/", None))
        }
        export = {"kind": "export", "state": "finished", "project": project.pk, "subject": MARKUP, "seen": True}
        export["arguments"] = {"content_type": "text/csv", "size": 0}
        self.jobs = {role: person.user.jobs.create(**export, url=project.url) for role, person in self.people.items()}
        self.parts = {"slug": project.slug, "judge_pk": version.judge_id, "number": 1, "key": cases[0].key}
        self.parts |= {"run_pk": self.run.pk, "id": self.run.pk, "member_pk": second.pk}
        self.unlabelled, self.link = cases[60:], links.invite(admin, Role.ANNOTATOR)
        self.cell = urlencode({"judge": version.judge.name, "against": "truth", "row": yes, "column": yes})

    def url(self, route, role=Role.ADMIN):
        if route.startswith("link/"):
            return self.link
        parts = self.parts | {"token": self.uploads.get(route.partition("/")[0] + "/"), "job_pk": self.jobs[role].pk}
        if "tokens/" in route:
            parts["token"] = self.project.tokens.first().pk
        if "label/<key>" in route:
            parts["key"] = self.own[role].key
        query = f"?{self.cell}" if route.endswith("report/cases/") else ""
        query = "?rater=PLANTED-1" if route.endswith("set-aside/") else query
        return "/" + re.sub(r"<(\w+)>", lambda part: str(parts[part[1]]), route) + query
