"""Where the report page leads. A file leads nowhere, and so holds the detail of every judge."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import NamedTuple
from urllib.parse import quote_plus, urlencode

from kappadesk.analysis.assessment import Assessment

_FOR_ALL_CRITERIA = ("label", "upload", "people", "frozen")


class Awaiting(NamedTuple):
    """A frozen report that lacks a signature. It has `begun` once it bears one."""

    number: int
    begun: bool
    # It is on a part of the judge, which still passes.
    part: bool = False


class SignedPart(NamedTuple):
    """A judge's confident part that was signed and passes today. If `today` has reasons, it must be signed again."""

    number: int
    in_force: bool
    today: Assessment


class Returned(NamedTuple):
    """Of the cases that went back to the queue: how most lost their labels, and how many labels reach the last."""

    cause: str = ""
    reach: int = 0


class Links(NamedTuple):
    # The address of one of the project's pages, from its name and any further arguments. None in a file.
    # It is empty for a page that the reader may not open, and so is every link to that page.
    page: Callable[..., str] | None = None
    # The judge whose detail is shown, and the typology whose matrices are.
    judge: str = ""
    typology: str = ""
    # The primary key of each judge.
    judge_pks: Mapping[str, int] = {}
    # Whether there are systems to compare, and the choice of them, which stays while one moves between judges.
    compares: bool = False
    # A comparison was asked for, whether or not it could be made.
    comparing: bool = False
    kept: Mapping[str, str] = {}
    # The judges that the page is limited to, if it is.
    only: Sequence[str] = ()
    # The batch that it is narrowed to, if it is.
    batch: str = ""
    # For each judge whose signed verdict holds, the number of that frozen report.
    signed: Mapping[str, int] = {}
    # The judges that were last signed off, whether or not that still holds.
    relied_on: Collection[str] = ()
    # The frozen report that awaits a signature for this judge, if one does.
    awaiting: Callable[[str], Awaiting | None] = lambda judge: None
    signed_part: Callable[[str], SignedPart | None] = lambda judge: None
    returned: Callable[[], Returned] = Returned
    # The reader's name as a rater, and those of the reviewers who have a case to settle.
    reader: str = ""
    checkers: Callable[[], Collection[str]] | None = None
    # The open batch, while it is too young to ask for spot checks.
    filling: str = ""
    # The key of each judge's run that is under way, and the judges whose labels come from files.
    running: Mapping[str, int] = {}
    uploaded: Collection[str] = ()
    # The version to run of each judge that leaves no choice: its latest is in force, and is asked from here.
    to_run: Mapping[str, int] = {}
    # What keeps people from labelling this batch, or any: "cases", "content", "people" or nothing.
    desk_lacks: Callable[[str | None], str] = lambda batch: ""
    # The criterion's name, where the project has several.
    criterion: str = ""

    def __bool__(self) -> bool:
        return self.page is not None

    def to(self, name: str, *arguments: object) -> str:
        """A page with arguments is a judge's or a frozen report's, which needs no criterion."""
        if not (page := self.page and self.page(name, *arguments)):
            return ""
        named = self.criterion and not arguments and name not in _FOR_ALL_CRITERIA
        return page + (f"?{urlencode({'criterion': self.criterion})}" if named else "")

    def to_judge(self, name: str) -> str:
        return self._address("report", judge=name, **self.kept)

    def to_typology(self, name: str) -> str:
        return self._address("report", "#typology", judge=self.judge, typology=name, **self.kept)

    def to_side_by_side(self) -> str:
        return self._address("report", "#side-by-side")

    def to_same_page(self) -> str:
        return self._address("report", judge=self.judge, **self.kept)

    def to_batch(self, name: str) -> str:
        """With no name, the report on all batches."""
        return self._replace(batch=name)._address("report", judge=self.judge)

    def to_trend(self, judge: str) -> str:
        return self._replace(batch="", only=())._address("trend", judge=judge)

    def to_cases(self, **choice: str) -> str:
        """A matrix is that of the calibration, whichever batch the page is narrowed to."""
        return self._replace(batch="")._address("report_cases", **choice)

    def to_cells(self, judge: str, against: str, typology: str = "") -> Callable[[str, str], str]:
        """The cases of one matrix, by row and column. It may have thousands of cells, so each name is quoted once."""
        matrix, quoted = self.to_cases(judge=judge, against=against, typology=typology), cache(quote_plus)
        return lambda row, column: matrix and f"{matrix}&row={quoted(row)}&column={quoted(column)}"

    def to_download(self, format: str) -> str:
        return self._address("report_download", format=format, **self.kept)

    def _address(self, name: str, anchor: str = "", /, **query: str) -> str:
        if not (page := self.page and self.page(name)):
            return ""
        query = {"criterion": self.criterion, "batch": self.batch} | query
        given = [*query.items(), *(("only", judge) for judge in self.only)]
        return f"{page}?{urlencode([(key, value) for key, value in given if value])}{anchor}"
