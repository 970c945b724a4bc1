"""A project whose cases say what people think of them, and judges that a loopback provider answers for."""

import json
import zlib

from calibration import runs, versions
from calibration.engine import driver
from calibration.models import Run, State
from calibration.replies import Reading
from kappadesk.study.rows import LabelRow
from reports.loading.studies import load_study
from reports.signoff import freezing, signing
from reports.tuning import holdout
from reports.verdicts.reporting import report_on
from tests import build


def truth_of(number):
    return "fail" if number % 2 else "pass"


def other(label):
    return "pass" if label == "fail" else "fail"


def number_of(call):
    return int(call.fields["text"].split()[1])


def wrong_on(percent, salt=""):
    """A judge that errs on a fixed share of the cases."""

    def answer(call):
        number = number_of(call)
        unlucky = zlib.crc32(f"{salt}{number}".encode()) % 100 < percent
        return other(truth_of(number)) if unlucky else truth_of(number)

    return answer


def project(cases=200, labelled=None, columns=lambda number: {}):
    made = build.project()
    build.add_cases(made, [{"name": f"c{n:04}", "text": f"Case {n:04}"} | columns(n) for n in range(cases)])
    build.first_labels(build.member(made, "ann"), {f"c{n:04}": truth_of(n) for n in range(cases)[:labelled]})
    return made


def uploaded_project(cases, labelled):
    """Like `project`, and quicker: people's labels come from a file."""
    made = project(cases, labelled=0)
    build.imported(made, rows=[LabelRow(f"c{n:04}", "vendor", "human", truth_of(n)) for n in range(labelled)])
    made.refresh_from_db()
    return made


def label(project, numbers, value=truth_of):
    build.label(build.member(project, "ann"), {f"c{n:04}": value(n) for n in numbers})


def judge(project, name="judge", *, cases=None, actor="admin", **settings):
    """The next version of this judge, after a faultless run. `asked_judge` makes its calls too."""
    version = build.askable(project, name, actor, **settings)
    build.run(version, lambda case: Reading(truth_of(int(case[1:]))), cases, actor)
    return version


def asked_judge(project, name="judge", **settings):
    """A new judge that the provider has answered for."""
    version = versions.add_judge(project.asked[0], name, "admin", provider="local", model="small", **settings)
    runs.start(version, "admin")
    finish_runs()
    return version


def finish_runs():
    for pk in Run.objects.filter(state=State.RUNNING).values_list("pk", flat=True):
        driver.drive(pk)


def browse(member):
    """Look at every judge result that opens freely."""
    return holdout.show(member, member.project.cases.values_list("pk", flat=True), confirmed=True)


def loaded_judge(project, name="judge"):
    return load_study(project.asked[0]).study.judge(name)


def result(project, name="judge"):
    return report_on(project.asked[0]).report.judges[name]


def codes(project, name="judge"):
    return [reason.code for reason in result(project, name).reasons]


def record(project):
    return {name: text for name, text, *_ in report_on(project.asked[0]).about.facts}


def signed(project, signer="reviewer"):
    report = freezing.freeze(project, "admin")
    signing.sign(report, build.member(project, signer))
    return report


def document(report):
    return json.loads(freezing.hand_out(report, "test"))
