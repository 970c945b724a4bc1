import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from server.cli import main
from tests.reports import known_figures

TRUSTED, POOR, FEW = [[24, 1], [1, 24]], [[165, 15], [15, 5]], [[2, 1], [0, 2]]


def written(path, rows):
    path.write_text("case_id,rater,kind,label\n" + "".join(",".join(row[:4]) + "\n" for row in rows), "utf-8")
    return path


def assess(*words):
    return CliRunner().invoke(main, ["assess", *map(str, words)], catch_exceptions=False)


@pytest.mark.parametrize(
    ("table", "verdict", "code"), [(TRUSTED, "trustworthy", 0), (POOR, "recalibrate", 3), (FEW, "gated", 4)]
)
def test_the_exit_code_is_the_verdict(tmp_path, table, verdict, code):
    result = assess(written(tmp_path / "labels.csv", known_figures.rows(table)), "--format", "json")
    assert (json.loads(result.stdout)["judges"]["qwen"]["verdict"], result.exit_code) == (verdict, code)


def test_the_launcher_ends_with_the_verdict_once_all_is_written(tmp_path):
    file = written(tmp_path / "labels.csv", known_figures.rows(POOR))
    done = subprocess.run([sys.executable, "-m", "kappadesk", "assess", file, "--format", "json"], capture_output=True)
    assert (json.loads(done.stdout)["judges"]["qwen"]["verdict"], done.returncode) == ("recalibrate", 3)


def test_no_judge_is_no_pass(tmp_path):
    result = assess(written(tmp_path / "labels.csv", known_figures.rows(TRUSTED)[::2]))
    assert (result.exit_code, "no verdict" in result.stdout) == (4, True)


def test_one_judge_can_be_chosen(tmp_path):
    rows = known_figures.rows(TRUSTED) + known_figures.rows([[25, 0], [25, 0]], judge="lazy")[1::2]
    file = written(tmp_path / "labels.csv", rows)
    chosen = assess(file, "--judge", "qwen")
    assert (assess(file).exit_code, chosen.exit_code, "lazy" in chosen.stdout) == (3, 0, False)


def test_the_order_of_rows_changes_nothing_and_the_seed_only_the_draws(tmp_path):
    rows = known_figures.rows(POOR)
    first = assess(written(tmp_path / "a.csv", rows), "--format", "json").stdout
    assert assess(written(tmp_path / "b.csv", rows[::-1]), "--format", "json").stdout == first
    reseeded = assess(tmp_path / "a.csv", "--format", "json", "--seed", 7).stdout
    one, other = (json.loads(output)["judges"]["qwen"]["human"] for output in (first, reseeded))
    assert one["kappa"] == other["kappa"]
    assert one["ci95"] != other["ci95"]


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["--judge", "gone\x1b]0;x\x07"], 1, "The judges are “qwen”"),
        (["--judge", "qwen", "--judge", "gone"], 1, "No judge named “gone”"),
        (["--compare", "a", "b"], 1, "system and task_id"),
        (["--scale", "yes,no"], 1, "pass"),
        (["--seed", "-1"], 2, "--seed"),
        (["--format", "pdf"], 2, "--format"),
    ],
)
def test_a_failure_says_why_and_prints_no_report(tmp_path, words, code, message):
    result = assess(written(tmp_path / "labels.csv", known_figures.rows(FEW)), *words)
    assert (result.exit_code, result.stdout) == (code, "")
    assert message in result.stderr
    assert "\x07" not in result.stderr


@pytest.mark.parametrize("format", ["text", "json", "markdown", "html"])
def test_it_needs_no_database_no_utf8_locale_and_only_for_html_django(tmp_path, format):
    file, home = written(tmp_path / "labels.csv", known_figures.rows(TRUSTED)), tmp_path / "home"
    environment = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    environment |= {"KAPPADESK_HOME": str(home), "PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-X", "importtime", "-m", "kappadesk", "assess", file, "--format", format]
    done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "κ 0.92" in done.stdout
    assert imported & {"django", "rich"} == ({"django"} if format == "html" else set())
    assert not home.exists()


def test_public_data_gives_the_published_figures(shared):
    def text(name, *words):
        return " ".join(assess(*sorted((shared / "data" / name).glob("*.csv")), *words).stdout.split())

    assert "gpt-3.5-turbo 974 0.49 [" in (pandalm := text("pandalm-pairwise"))
    assert "pandalm-7b 999 0.44 [" in pandalm
    assert "% +19.9 [" in text("devai-agents", "--compare", "MetaGPT", "OpenHands")
    trec = text("trec-rag-deepseek-qwen", "--ordinal")
    assert "consistent, not right" in trec
    assert "deepseek-v4-pro and qwen-3.6-plus 212 0.74" in trec
    pair = text("trec-rag-deepseek-qwen", "--ordinal", "--judge", "deepseek-v4-pro", "--judge", "qwen-3.6-plus")
    assert all(row in pair for row in ("deepseek-v4-pro 212 0.47", "qwen-3.6-plus 537 0.41", "qwen-3.6-plus 212 0.40"))
    assert " 0.49 [" in text("cohen-1960", "--nominal")
    assert " 0.43 [" in text("fleiss-1971")
    alphas = text("krippendorff-2011", "--ordinal")
    assert all(f" {alpha} [" in alphas for alpha in ("0.74", "0.82", "0.85"))
