"""A figure is the same wherever it is shown, and says how it was made."""

from kappadesk.analysis import batch_wording, recall_wording
from kappadesk.analysis.success import leading_label
from kappadesk.analysis.trend import Facets, trend
from kappadesk.domain.messages import speaking
from kappadesk.domain.policy import Policy
from kappadesk.domain.scale import Scale
from kappadesk.render.sections.judge import _classes
from tests.kappadesk.studies import judged, table_study


def in_the_trend(study, judge):
    return trend(study, Facets(study.cases.typology, {}), judge).points[0]


def test_one_kappa_has_one_interval():
    judge = judged(study := table_study([[63, 4], [5, 37]]))
    assert in_the_trend(study, judge).kappa_ci95 == judge.human.ci95
    assert "κ" not in [column.title for column in _classes(judge.human).columns]
    assert _classes(judged(table_study([[30, 2, 1], [2, 30, 1], [1, 2, 30]])).human).columns[-1].title == "κ"


def test_a_judge_that_gave_one_label_has_an_interval_with_width():
    judge = judged(table_study([[40, 0], [30, 0]]))
    assert judge.human.ci95[0] < judge.human.kappa == 0 < judge.human.ci95[1]
    assert (judge.verdict, judge.human.method) == ("recalibrate", "analytic") and judge.human.safe_lower <= 0


def test_a_share_that_is_not_that_of_its_counts_says_that_it_is_weighted():
    plain, weighted = (recall_wording.overlooked("ok", 25, 2, share, (0.01, 0.2), "odd") for share in (0.08, 0.036))
    assert plain == "Of the 25 cases that people labelled “odd”, it called 2 “ok”: 8% (95% interval 1% to 20%)."
    assert "3.6% once weighted" in weighted


def test_the_label_that_is_followed_is_something_to_report():
    assert leading_label(Scale(("正常", "可疑")), Policy()) == "可疑"
    assert leading_label(Scale(("fail", "pass")), Policy()) == "pass"


def test_the_first_batch_is_named_in_the_readers_language():
    with speaking("zh"):
        assert "“首批”" in batch_wording.refuting(("first",))
