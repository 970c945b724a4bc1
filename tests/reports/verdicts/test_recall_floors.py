from labeling import log_wording
from labeling.models import Role
from reports.verdicts.reporting import report_on
from tests import build


def test_a_floor_is_set_on_the_page_gates_the_verdict_and_can_be_taken_off(db):
    project = build.project(scale=("normal", "structuring"), cases=120)
    labels = {case.name: "normal" if n % 6 else "structuring" for n, case in enumerate(project.cases)}
    admin = build.member(project, "admin", Role.ADMIN)
    build.label(admin, labels)
    build.judge(project, "judge", labels)
    client, address = build.client(admin), f"{project.url}settings/"
    form = client.get(address).context["parts"]["policy"]
    sent = {field.name: field.value() for field in form if field.value() not in (None, False)} | {"part": "policy"}

    def judge():
        return report_on(project.criteria.get()).report.judges["judge"]

    assert "between 0 and 1" in client.post(address, sent | {"floor_1": 90}).text
    client.post(address, sent | {"floor_1": 0.9})
    assert [reason.code for reason in judge().reasons] == ["recall_unproven"]
    assert "Recall to prove: – → structuring 0.9" in log_wording.detail(project.events.latest("pk"))
    client.post(address, sent)
    assert (judge().verdict, judge().overlooked.cases) == ("trustworthy", 20)
