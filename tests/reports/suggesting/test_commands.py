import pytest
from click.testing import CliRunner

from reports.models import Spent
from server.cli import main
from tests.provider import error
from tests.reports.suggesting.conftest import blind_judge, writes


def command(*words):
    return CliRunner().invoke(main, ["judge", words[0], "demo", "judge", *words[1:]], catch_exceptions=False)


@pytest.mark.django_db(transaction=True)
def test_the_command_searches_shows_the_changes_and_leaves_accepting_to_a_person(server, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    judge = blind_judge().judge
    assert "Tuning cases that this spends" in command("suggest", "--model", "wise", "--dry-run").stderr
    assert (Spent.objects.count(), server.count) == (0, 0)

    server.writes = lambda call: error(401)
    failed = command("suggest", "--model", "wise")
    assert (failed.exit_code, "refused the key" in failed.stderr) == (1, True)
    assert command("accept", "1").exit_code == 1

    server.writes = writes
    found = command("suggest", "--model", "local:wise")
    assert found.exit_code == 0
    assert all(words in found.stdout for words in ("{+", "refund", "to 1.00", "flatter", "suggestion 2"))
    assert judge.versions.count() == 1
    assert [command("accept", "2").stdout.count("version 2") for _twice in range(2)] == [1, 1]
    assert (judge.latest.state, command("accept", "2", "--discard").exit_code) == ("draft", 1)
