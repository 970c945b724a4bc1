"""The figures that were published, or computed with other tools, for the public data sets."""

import pytest
from pytest import approx

from tests.kappadesk.studies import public, report


def test_cohen(shared):
    study, expected = public(shared, "cohen-1960")
    pair = report(study).humans.pairs[0].agreement
    assert [pair.n, pair.po, pair.pe, pair.kappa] == approx(
        [expected["computed"][k] for k in ("n", "po", "pe", "kappa")]
    )
    assert round(pair.kappa, 3) == expected["published"]["kappa"]


def test_fleiss(shared):
    study, expected = public(shared, "fleiss-1971")
    found = report(study)
    assert found.humans.fleiss == approx(expected["computed"]["fleiss_kappa"])
    assert found.notes[0].code == "humans_disagree"


def test_krippendorff(shared):
    study, expected = public(shared, "krippendorff-2011", ordinal=True)
    humans = report(study).humans
    assert humans.alphas == approx({level: expected["computed"][level] for level in ("nominal", "ordinal", "interval")})
    assert (humans.alpha, humans.n) == (humans.alphas["ordinal"], 11)


def same_figures(found, expected):
    assert [found.n, found.po, found.pe, found.kappa] == approx([expected[k] for k in ("n", "po", "pe", "kappa")])


def test_pandalm(shared):
    study, expected = public(shared, "pandalm-pairwise")
    found, expected = report(study), expected["computed"]
    for name, figures in expected["judge_vs_human_majority"].items():
        judge = found.judges[name]
        same_figures(judge.human, figures)
        assert (judge.verdict, judge.human.matrix) == ("recalibrate", figures["confusion_rows_reference_cols_judge"])
        assert judge.human.ci95 == approx(figures["kappa_ci95_asymptotic"], abs=0.01)
    pairs = {f"{pair.a}|{pair.b}": pair.agreement for pair in (*found.humans.pairs, *found.between_judges)}
    for names, figures in (expected["human_vs_human"] | expected["judge_vs_judge"]).items():
        same_figures(pairs[names], figures)
    assert found.humans.alpha == approx(expected["alpha_among_humans"]["nominal"])
    assert found.humans.fleiss == approx(expected["fleiss_among_humans"]["kappa"])
    assert found.judges["gpt-3.5-turbo"].excluded == {"no_judge_label": 25}


def test_devai(shared):
    study, expected = public(shared, "devai-agents", typology="system")
    judge, expected = report(study).judges["agent-as-a-judge"], expected["computed"]
    same_figures(judge.human, expected["judge_vs_human_majority"]["agent-as-a-judge"])
    assert (judge.verdict, judge.human.clusters) == ("trustworthy", 55)
    assert judge.human.n_effective == approx(700, rel=0.07)
    assert judge.human.safe_lower == approx(0.71, abs=0.01)
    for system, figures in expected["by_system"].items():
        same_figures(judge.human.typologies[system], figures)
        assert judge.human.typologies[system].matrix == figures["confusion_rows_reference_cols_judge"]


@pytest.mark.parametrize("unit", ["cluster", "requirement"])
def test_devai_comparisons(shared, unit):
    study, expected = public(shared, "devai-agents", clusters=unit == "cluster")
    for title, figures in expected["computed"]["paired_ab"].items():
        scorer, _, systems = title.partition(": ")
        found = report(
            study, judge=scorer.removesuffix("-consensus"), compare=systems.split(" minus ")[::-1]
        ).comparison
        assert (found.n, found.wins, found.losses) == (figures["n"], figures["b_only_pass"], figures["a_only_pass"])
        assert [found.delta, found.p_exact] == approx([figures["delta"], figures["mcnemar_exact_p"]], rel=1e-6, abs=0)
        assert found.ci95 == approx(figures[f"bootstrap_ci95_by_{unit}"], abs=0.01)
        assert (found.conclusion == "significant") == ("MetaGPT" in systems)


def test_trec(shared):
    study, expected = public(shared, "trec-rag-deepseek-qwen", ordinal=True)
    found = report(study)
    for name, figures in expected["computed"]["judge_vs_human_majority"].items():
        human = found.judges[name].human
        assert human.matrix == figures["confusion_rows_reference_cols_judge"]
        assert [human.kappa, human.kappa_linear, human.kappa_unweighted, human.accuracy] == approx(
            [figures[key] for key in ("kappa_quadratic", "kappa_linear", "kappa", "po")]
        )
        assert human.ci95 == approx(figures["kappa_quadratic_bootstrap_ci95"], abs=0.015)
        assert round(human.kappa, 4) == expected["published"]["per_judge"][name]["kappa"]
    pairs = {frozenset((pair.a, pair.b)): pair.agreement for pair in found.between_judges}
    for names, figures in expected["computed"]["judge_vs_judge"].items():
        pair = pairs[frozenset(names.split("|"))]
        assert [pair.n, pair.kappa] == approx([figures["n"], figures["kappa_quadratic"]])


def test_deepseek_and_qwen_are_consistent_not_right(shared):
    study, _ = public(shared, "trec-rag-deepseek-qwen", ordinal=True)
    two = tuple(judge for judge in study.judges if judge.name.startswith(("deepseek", "qwen")))
    found = report(type(study)(study.scale, study.cases, study.humans, two))
    note = found.notes[0].text
    assert all(part in note for part in ("consistent, not right", "κ 0.74", "only 0.47 (", "212 cases) and 0.41 ("))
    common = found.side_by_side[0]
    assert (common.n, round(common.judges["qwen-3.6-plus"].kappa, 2)) == (212, 0.40)
