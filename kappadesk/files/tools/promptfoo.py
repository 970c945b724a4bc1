"""promptfoo's results: an output is a case, and a model-graded assertion is a judge."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.regex import regex
from kappadesk.files import cells, columns, details
from kappadesk.files.errors import FileNote
from kappadesk.files.options import Options
from kappadesk.files.sheets import Sheet, from_records
from kappadesk.files.tools.fields import (
    FAILED,
    PASSED,
    as_list,
    choose,
    dig,
    hide_all_but,
    label_sheet,
    mapping,
    metadata,
    objects,
    without_empty_content,
)

_MODEL_GRADED = (
    "llm-rubric",
    "search-rubric",
    "agent-rubric",
    "trajectory:goal-success",
    "model-graded-",
    "g-eval",
    "factuality",
    "answer-relevance",
    "context-",
    "conversation-relevance",
    "select-best",
    "moderation",
    "promptfoo:redteam:",
)
# Only some graders flag a failure. The others record it as a "fail", with the error for a reason.
_ERROR = regex(
    r"No output$|(Moderation )?API (call |response )?error:|\w*Error:|Error parsing output:|Invalid category value:"
    r"|Could not (extract JSON|perform remote grading)|Model grader produced a malformed|Factuality checker output did"
)
# For these graders promptfoo itself words a verdict, so any other reason is an error's.
_WORDED = ("model-graded-closedqa", "context-", "answer-relevance", "select-best", "moderation")
_VERDICT = regex(
    r"The submission (meets|does not meet)|(Faithfulness|Recall|Context relevance|Relevance) -?\d"
    r"|Output (not )?selected|(No m|M)oderation flags"
)
_RESULT_COLUMNS = regex("status|score|named_scores|metric_.*|grader_reason|comment")
# Older tables put the result in front of the output.
_MARKED = ("[PASS]", "[FAIL]", "[ERROR]")


def recognises(document: Any) -> bool:
    """Whether it is the command's output, or the summary inside that, which the library returns."""
    rows = objects(document, "results")
    return isinstance(dig(document, "results", "results"), list) or (bool(rows) and are_results(rows[0]))


def are_results(keys: Collection[str]) -> bool:
    return sum(key in keys for key in ("testIdx", "promptIdx", "testCase", "gradingResult", "namedScores")) > 1


def is_table(sheet: Sheet) -> bool:
    return {"status", "grader_reason", "named_scores"} <= set(map(columns.key, sheet.header)) or bool(
        _marked_columns(sheet)
    )


def _marked_columns(sheet: Sheet) -> list[int]:
    return [
        index
        for index, column in enumerate(sheet.columns)
        if sheet.header[index].startswith("[")
        and len(column)
        and all(isinstance(cell, str) and cell.startswith(_MARKED) for cell in column)
    ]


def from_table(sheet: Sheet, options: Options, notes: list[str]) -> Sheet:
    """The CSV export: the variables, then for each prompt its output and the results of all assertions together."""
    header, values = list(sheet.header), list(sheet.columns)
    marked = _marked_columns(sheet)
    keys = list(map(columns.key, header))
    # A variable may be called `status` too.
    statuses = [index for index in range(1, len(keys)) if keys[index : index + 2] == ["status", "score"]]
    results = {*marked, *(index for index, key in enumerate(keys) if _RESULT_COLUMNS.fullmatch(key))}
    outputs = [index - 1 for index in statuses if index - 1 not in results]
    reasons = [index for index, key in enumerate(keys) if key == "grader_reason"]
    for status, reason in zip(statuses, reasons, strict=False):
        pairs = zip(sheet.text(status), sheet.text(reason), strict=True)
        values[status] = ["" if word == "ERROR" or _ERROR.match(why) else word for word, why in pairs]
    # The header would tell an annotator which system wrote the output.
    for number, index in enumerate(outputs, 1):
        header[index] = f"content:output {number}" if len(outputs) > 1 else "content:output"
    sentence = _(
        "promptfoo’s table joins all assertions into one result, so no judge’s labels are taken from it. "
        "Export the results as JSON."
    )
    notes.append(FileNote.of("results_joined", sentence, sheet.name))
    first = min([*outputs, *marked], default=0)
    kept = {
        *outputs,
        *(index for index, key in enumerate(keys) if key == "id" or (index < first and index not in results)),
    }
    return hide_all_but(replace(sheet, header=header, columns=values), kept, options)


def sheets(file: str, document: Any, options: Options, notes: list[str]) -> list[Sheet]:
    summary = mapping(document, "results") or document
    rows = sorted(objects(summary, "results"), key=lambda row: (_index(row, "testIdx"), _index(row, "promptIdx")))
    systems = _systems(rows)
    several = len(set(systems)) > 1
    tests = [_test_id(row, options) for row in rows]
    repeated = len(set(zip(systems, tests, strict=True))) < len(rows)
    judges = choose(file, (name for row in rows for name in _graded(row)), options)
    if rows and not judges:
        sentence = _("No assertion in it is model-graded, so it holds no judge’s labels.")
        notes.append(FileNote.of("no_graders", sentence, file))
    failures = _Failures([part for row in rows for name in judges for part in _graded(row).get(name, ())])
    runs: Counter[tuple[str, str]] = Counter()
    cases, labels, numbers, failed, rated = [], [], [], 0, 0
    for number, (row, system, test) in enumerate(zip(rows, systems, tests, strict=True), 1):
        runs[system, test] += 1
        task = f"{test}#{runs[system, test]}" if repeated else test
        case_id = f"{system}:{task}" if several else task
        cluster = cells.text((mapping(row, "testCase", "metadata") | _variables(row)).get("cluster")) or test
        ids = {"case_id": case_id, "system": system, "task_id": task, "cluster": cluster}
        graded = {name: parts for name, parts in _graded(row).items() if name in judges}
        own = _columns(row, options, one_output=not (several or repeated), prompt=not several)
        cases.append(own | {"content:rubric": _rubric(graded) or _variables(row).get("rubric")} | ids)
        given = [
            {
                "rater": "reviewer",
                "kind": "human",
                "label": _word([part]),
                "reason": part.get("comment"),
                "blind": False,
            }
            for part in _components(row)
            if _type(part) == "human"
        ][-1:]
        if given and len(set(judges.values())) > 1:
            given, rated = [], rated + 1
        for name, parts in graded.items():
            if any(map(failures.includes, parts)):
                failed += 1
            else:
                reason, model = "\n".join(map(_reason, parts)), _grader(row, parts[0])
                label = {"rater": name, "kind": "judge", "label": _word(parts), "reason": reason, "model": model}
                given.append(label | {"criterion": judges[name]})
        labels += [{"case_id": case_id} | label for label in given]
        numbers += [number] * len(given)
    if failed:
        sentence = ngettext(
            "The grader failed on {count:,} output; a failure is no label.",
            "The grader failed on {count:,} outputs; a failure is no label.",
            failed,
        )
        notes.append(FileNote.of("grader_failed", sentence, file, count=failed))
    if rated:
        sentence = _("Manual ratings speak of a whole output and of no one metric, so they are left out.")
        notes.append(FileNote.of("ratings_left_out", sentence, file, flags="--question NAME"))
    if errors := sum(_index(row, "failureReason") == 2 and not _graded(row) for row in rows):
        sentence = ngettext(
            "{count:,} test ended in an error, so it has no label.",
            "{count:,} tests ended in an error, so they have no label.",
            errors,
        )
        notes.append(FileNote.of("tests_failed", sentence, file, count=errors))
    total = sum(_index(mapping(summary, "stats"), key) for key in ("successes", "failures", "errors"))
    synonyms = {"pass": PASSED, "fail": FAILED}
    return [
        without_empty_content(from_records(file, cases, unit="result", total=total)),
        label_sheet(file, labels, numbers, "result", judges, synonyms=synonyms),
    ]


class _Failures:
    """Tells a grader's failure from its verdict, by its own marks and by the other gradings of the run."""

    def __init__(self, parts: list[dict[str, Any]]) -> None:
        self.reasons = {_reason(part) for part in parts if dig(part, "metadata", "graderError")} - {""}
        self.counting_tokens = {_type(part) for part in parts if _used_tokens(part)}

    def includes(self, part: dict[str, Any]) -> bool:
        kind, reason = _type(part), _reason(part)
        if dig(part, "metadata", "graderError"):
            return True
        # An assertion that begins with "not-" may turn a failure into a pass.
        if part.get("pass") and not kind.startswith("not-"):
            return False
        if kind.removeprefix("not-").startswith(_WORDED):
            return not _VERDICT.match(reason)
        # Factuality gives the grader's own words or the provider's error, and only a reply uses tokens.
        unanswered = reason in self.reasons or (kind in self.counting_tokens and not _used_tokens(part))
        return (kind.endswith("factuality") and unanswered) or bool(_ERROR.match(reason))


def _type(part: dict[str, Any]) -> str:
    return cells.text(dig(part, "assertion", "type"))


def _reason(part: dict[str, Any]) -> str:
    return cells.text(part.get("reason"))


def _used_tokens(part: dict[str, Any]) -> bool:
    return any(dig(part, "tokensUsed", key) for key in ("total", "cached"))


def _rubric(graded: dict[str, list[dict[str, Any]]]) -> str:
    """What the judges were asked of one output, with its variables filled in."""
    asked = [
        dig(part, "metadata", "renderedAssertionValue") or dig(part, "assertion", "value")
        for parts in graded.values()
        for part in parts
    ]
    lines = (cells.text(line) for one in asked for line in as_list(one))
    return "\n".join(dict.fromkeys(filter(None, lines)))


def _grader(row: dict[str, Any], part: dict[str, Any]) -> str:
    """The grader's model, where the test names one. An address names none, and may hold a key."""
    provider = dig(part, "assertion", "provider") or dig(row, "testCase", "options", "provider")
    name = dig(provider, "id") or provider
    return name[:100] if isinstance(name, str) and "://" not in name else ""


def _index(row: dict[str, Any], key: str) -> int:
    digits = cells.text(row.get(key))[:18]
    return int(digits) if digits.isdecimal() else 0


def _word(parts: list[dict[str, Any]]) -> str:
    passes = [part.get("pass") for part in parts]
    return ("pass" if all(passes) else "fail") if all(isinstance(value, bool) for value in passes) else ""


def _components(row: dict[str, Any]) -> list[dict[str, Any]]:
    return objects(row, "gradingResult", "componentResults") or [mapping(row, "gradingResult")]


def _graded(row: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    found: dict[str, list[dict[str, Any]]] = {}
    for part in _components(row):
        kind = _type(part)
        if kind.removeprefix("not-").startswith(_MODEL_GRADED):
            found.setdefault(cells.text(dig(part, "assertion", "metric")) or kind, []).append(part)
    return found


def _systems(rows: list[dict[str, Any]]) -> list[str]:
    """Each row's provider, and where a provider has several prompts, the column that promptfoo shows it in."""
    providers = [cells.text(dig(row, "provider", "label") or dig(row, "provider", "id"))[:80] for row in rows]
    providers = list(map(details.usual_spellings(providers).__getitem__, providers))
    arms = [_index(row, "promptIdx") + 1 for row in rows]
    if len(set(providers)) >= len(set(arms)):
        return providers
    return [f"{provider}/prompt-{arm}" for provider, arm in zip(providers, arms, strict=True)]


def _variables(row: dict[str, Any]) -> dict[str, Any]:
    found = mapping(row, "vars") or mapping(row, "testCase", "vars")
    return {name: value for name, value in found.items() if not name.startswith("__")}


def _test_id(row: dict[str, Any], options: Options) -> str:
    for fields in (_variables(row), mapping(row, "testCase", "metadata")):
        for value, role in zip(fields.values(), columns.assign(list(fields), options.columns), strict=True):
            if role.name == "case_id" and (found := cells.text(value).strip()):
                return found
    test = [_variables(row), dig(row, "testCase", "description")]
    return hashlib.sha256(json.dumps(test, sort_keys=True).encode()).hexdigest()[:12]


def _columns(row: dict[str, Any], options: Options, one_output: bool, prompt: bool) -> dict[str, Any]:
    variables, found = _variables(row), {}
    for (name, value), role in zip(variables.items(), columns.assign(list(variables), options.columns), strict=True):
        # A label among the variables belongs to the test, so it cannot speak for each of several outputs.
        kept = role.name in (*columns.FIELDS, "ignore", "typology") or (one_output and role.name in columns.KINDS)
        if role.name != "case_id":
            found[name if kept and name not in ("prompt", "output", "rubric") else f"metadata.{name}"] = value
    # Where prompts are compared, the prompt would tell an annotator which system wrote the output.
    if prompt:
        found["content:prompt"] = dig(row, "prompt", "raw")
    return found | {"content:output": dig(row, "response", "output")} | metadata(row, "testCase", "metadata")
