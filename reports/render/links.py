"""Where the report page leads. A file leads nowhere, and so holds the detail of every judge."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlencode


class Links(NamedTuple):
    # The project's address; empty in a file.
    project: str = ""
    # The judge whose detail is shown, and the typology whose matrices are.
    judge: str = ""
    typology: str = ""
    # The primary key of each judge.
    judge_pks: Mapping[str, int] = {}
    # Whether there are systems to compare, and the choice of them, which stays while one moves between judges.
    compares: bool = False
    kept: Mapping[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self.project)

    def to_judge(self, name: str) -> str:
        return self._address("report/", judge=name, **self.kept) + "#judge" if self else ""

    def to_typology(self, name: str) -> str:
        return self._address("report/", judge=self.judge, typology=name, **self.kept) + "#typology" if self else ""

    def to_cases(self, **choice: str) -> str:
        return self._address("report/cases/", **choice) if self else ""

    def to_download(self, format: str) -> str:
        return self._address("report/download/", format=format, **self.kept)

    def next_step(self, name: str, verdict: str, code: str) -> tuple[str, str] | None:
        """The words and address of what to do about a verdict whose deciding reason is `code`."""
        if not self:
            return None
        if verdict == "recalibrate":
            words, path = "Improve the judge", f"judges/{self.judge_pks[name]}/improve/"
        else:
            words, path = _NEXT_STEPS.get(code, ("Label cases", "label/"))
        return words, self.project + path

    def _address(self, path: str, **query: str) -> str:
        return f"{self.project}{path}?{urlencode({name: value for name, value in query.items() if value})}"


_NEXT_STEPS = {
    "": ("Freeze and sign", "frozen/"),
    "stale": ("See the sign-off", "frozen/"),
    "unresolved": ("Adjudicate", "adjudicate/"),
    "judge_coverage": ("Run the judge", "judges/"),
}
