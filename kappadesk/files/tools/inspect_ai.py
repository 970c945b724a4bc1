"""Inspect AI logs: a sample's epoch is a case, its epochs are a cluster, and a scorer is a judge."""

from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.files import cells, documents, limits
from kappadesk.files.errors import FileError, FileNote, listing, place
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
    no_labels,
    objects,
    without_empty_content,
)

if TYPE_CHECKING:
    from kappadesk.files.packages import Package

_GRADES = {"C": PASSED, "I": FAILED, "P": ("partial", "partially correct"), "N": ("no answer", *FAILED)}
_HEADERS = ("header.json", "_journal/start.json")
# The reasons for a score that say nothing of the sample, whatever value stands beside them.
_UNSCORED = ("grader_failed", "scoring_failed", "excluded")


class LoggedSample(NamedTuple):
    id: str
    epoch: str
    columns: dict[str, Any]
    # Scorer -> its labels, as the long form's columns.
    labels: dict[str, list[dict[str, Any]]]


class Log(NamedTuple):
    file: str
    task: str
    model: str
    samples: list[LoggedSample]
    # How many different prompts Inspect's own graders were given.
    prompts: int


def recognises(document: Any) -> bool:
    return "model" in mapping(document, "eval") and "version" in document


def recognises_package(package: "Package") -> bool:
    return any(name in package.names for name in _HEADERS)


def are_samples(keys: Collection[str]) -> bool:
    return all(key in keys for key in ("id", "epoch", "input", "target", "scores"))


def is_table(keys: Collection[str]) -> bool:
    return all(key in keys for key in ("sample_id", "eval_id", "epoch"))


def from_table(sheet: Sheet, options: Options) -> Sheet:
    """A data frame of samples, which has a column for each score."""
    kept = {
        index for index, name in enumerate(sheet.header) if name in ("id", "sample_id", "input", "choices", "target")
    }
    return hide_all_but(sheet, kept, options)


def from_package(package: "Package", notes: list[str]) -> Log:
    def member(name: str) -> Any:
        where = f"{package.file} ({name})"
        return next((value for _line, value in documents.parse(where, package.text(name), notes)), None)

    header = mapping(member(next(name for name in _HEADERS if name in package.names)))
    names = [name for name in package.names if name.startswith("samples/") and name.endswith(".json")]
    return from_document(package.file, header, notes, map(member, names))


def from_document(file: str, log: Any, notes: list[str], samples: Iterable[Any] | None = None) -> Log:
    found, invalidated = [], 0
    for number, sample in enumerate(objects(log, "samples") if samples is None else samples, 1):
        if dig(sample, "invalidation"):
            invalidated += 1
        else:
            found.append(_sample(file, number, sample, mapping(log, "eval")))
    if invalidated and not found:
        raise FileError("all_invalidated", _("Every sample in this Inspect log was invalidated."), file)
    if not found:
        sentence = _("This Inspect log holds no samples. Run the evaluation again without --no-log-samples.")
        raise FileError("no_samples", sentence, file)
    if invalidated:
        sentence = ngettext(
            "{count:,} invalidated sample is left out.", "{count:,} invalidated samples are left out.", invalidated
        )
        notes.append(FileNote.of("invalidated", sentence, file, count=invalidated))
    held, total = len(found) + invalidated, dig(log, "results", "total_samples")
    if "eval" in log and log.get("status") != "success":
        sentence = ngettext(
            "The evaluation did not finish, so only {count:,} sample can be read.",
            "The evaluation did not finish, so only {count:,} samples can be read.",
            len(found),
        )
        notes.append(FileNote.of("unfinished", sentence, file, count=len(found)))
    elif isinstance(total, int) and held < total:
        sentence = _("This is only a part of a log: {count:,} of {total:,} samples.")
        notes.append(FileNote.of("part_of_export", sentence, file, count=held, total=total))
    run = mapping(log, "eval")
    graders = (one for one in objects(run, "scorers") if cells.text(one.get("name")).startswith("model_graded"))
    prompts = {tuple(cells.text(dig(one, "options", part)) for part in ("template", "instructions")) for one in graders}
    return Log(file, cells.text(run.get("task")), cells.text(run.get("model")), found, len(prompts))


def _sample(file: str, number: int, sample: Any, run: dict[str, Any]) -> LoggedSample:
    if not (sample_id := cells.text(dig(sample, "id")).strip()):
        raise FileError("blank_id", _("It has no id."), file, place("sample", number))
    attachments = mapping(sample, "attachments")

    def words(content: Any) -> str:
        if isinstance(content, list):
            return "\n".join(filter(None, (words(dig(part, "text") or "") for part in content)))
        text = cells.text(content)
        moved = text.startswith("attachment://")
        return cells.text(attachments.get(text.removeprefix("attachment://"), text)) if moved else text

    def transcript(messages: list[dict[str, Any]]) -> str:
        turns = []
        for message in messages:
            calls = [f"{c.get('function')}({cells.text(c.get('arguments'))})" for c in objects(message, "tool_calls")]
            turns.append(f"{message.get('role')}: " + "\n".join(filter(None, [words(message.get("content")), *calls])))
        return "\n\n".join(turns)

    prompt, messages = objects(sample, "input"), objects(sample, "messages")
    target, choices = sample.get("target"), sample.get("choices")
    columns = {
        "content:input": transcript(prompt) if prompt else words(sample.get("input")),
        "content:choices": _lettered(choices) if isinstance(choices, list) else "",
        "content:transcript": transcript(messages) if len(messages) > max(len(prompt), 1) + 1 else "",
        "content:output": words(dig(next(iter(objects(sample, "output", "choices")), None), "message", "content")),
        "content:target": "\n".join(map(cells.text, target)) if isinstance(target, list) else target,
    }
    labels: dict[str, list[dict[str, Any]]] = {}
    for scorer, score in mapping(sample, "scores").items():
        graders = ", ".join(sorted(set(_called(sample, scorer) or _configured(run, scorer))))
        for name, label in _labels(scorer, score, graders[: limits.NAME_CHARACTERS]):
            labels.setdefault(name, []).append(label | {"reason": words(label["reason"])})
    return LoggedSample(sample_id, cells.text(sample.get("epoch") or 1), columns | metadata(sample, "metadata"), labels)


def _lettered(choices: list[Any]) -> str:
    """The choices under the marks by which the output and the target name them: A to Z, then 1, 2 and so on."""
    return "\n".join(f"{chr(ord('A') + n) if n < 26 else n - 25}) {cells.text(one)}" for n, one in enumerate(choices))


def _called(sample: dict[str, Any], scorer: str) -> list[str]:
    """The models that the scorer called for this sample."""
    spans, models = set(), []
    for event in objects(sample, "events"):
        if event.get("event") == "span_begin":
            if (event.get("type"), event.get("name")) == ("scorer", scorer) or cells.text(
                event.get("parent_id")
            ) in spans:
                spans.add(cells.text(event.get("id")))
        elif event.get("event") == "model" and cells.text(event.get("span_id")) in spans:
            models.append(cells.text(event.get("model")))
    return models


def _configured(run: dict[str, Any], scorer: str) -> list[str]:
    """The models that the scorer was set to call. Inspect's own graders fall back on the evaluated model."""
    options = next((mapping(one, "options") for one in objects(run, "scorers") if one.get("name") == scorer), {})
    built_in = scorer.startswith("model_graded")
    role = cells.text(options.get("model_role", "grader" if built_in else ""))
    named = options.get("model") or dig(run, "model_roles", role) or (built_in and run.get("model"))
    models = (dig(one, "model") or one for one in as_list(named))
    return [model for model in models if isinstance(model, str)]


def _labels(scorer: str, score: Any, model: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The scorer's own grade, and a person's if someone edited or added it, with the log's grades in view."""
    edits = objects(score, "history")
    given: list[tuple[Any, dict[str, Any]]] = []
    # The history begins with the scorer's grade, which has no author, unless a person added the score.
    if not (edits and edits[0].get("provenance")):
        original = edits.pop(0) if edits else score
        reason = cells.text(dig(original, "explanation"))
        # Older logs record a reply that could not be read as "incorrect".
        failed = reason.startswith("Grade not found") or dig(original, "reason") in _UNSCORED
        given.append((None if failed else dig(original, "value"), {"kind": "judge", "reason": reason, "model": model}))
    if edit := next((edit for edit in reversed(edits) if edit.get("value") != "UNCHANGED"), None):
        author, why = dig(edit, "provenance", "author") or "editor", dig(edit, "provenance", "reason")
        given.append((edit.get("value"), {"kind": "human", "rater": author, "reason": why, "blind": False}))
    for value, label in given:
        parts = {f"{scorer}.{key}": part for key, part in value.items()} if isinstance(value, dict) else {scorer: value}
        for name, part in parts.items():
            yield name, {"rater": name, "label": part} | label


def _scorers(log: Log, options: Options, notes: list[str]) -> dict[str, str]:
    """Each scorer to read, with its criterion. A score that people added joins the one whose grades it uses."""
    grades: dict[str, set[str]] = {}
    automatic: dict[str, None] = {}
    for sample in log.samples:
        for name, labels in sample.labels.items():
            grades.setdefault(name, set()).update(filter(None, (cells.text(label["label"]) for label in labels)))
            if labels[0]["kind"] == "judge":
                automatic[name] = None
    offered = grades if options.question or not automatic else automatic
    # Inspect's own graders all ask whether the answer is right. A score with several parts asks something of each.
    parts = {name: name.partition(".")[2] for name in automatic if "." in name}
    graders = [name for name in automatic if name.startswith("model_graded") and name not in parts]
    scorers = choose(log.file, offered, options, graders)
    if not options.question:
        keys = [*parts.values(), *grades]
        scorers |= {name: key if keys.count(key) == 1 else name for name, key in parts.items()}
        if log.prompts > 1 and len(graders) > 1 == len({scorers[name] for name in graders}):
            sentence = _(
                "{names} have different instructions, and are read as judges of one question. "
                "If they ask different ones, read each by itself."
            )
            flags = "--question NAME, --criterion NAME"
            notes.append(FileNote.of("graders_differ", sentence, log.file, "", flags, names=listing(graders)))
    used = {*_GRADES, *PASSED, *FAILED}.union(*(grades[name] for name in scorers))
    added = [name for name in grades if name not in offered and grades[name] <= used]
    if len(added) == 1 == len(criteria := set(scorers.values())):
        scorers[added[0]] = criteria.pop()
    if others := [name for name in grades if name not in scorers]:
        sentence = _("These scorers are left out: {names}. To read one, name it.")
        notes.append(FileNote.of("scorers_left_out", sentence, log.file, "", "--question NAME", names=listing(others)))
    return {name: scorers[name] for name in grades if name in scorers}


def _take_notes(file: str, labels: list[dict[str, Any]], notes: list[str]) -> None:
    if all(label["label"] is None for label in labels):
        notes.append(no_labels(file))
    if failed := sum(label["label"] is None and label["kind"] == "judge" for label in labels):
        sentence = ngettext(
            "The scorer gave no grade {count:,} time; a failure is no label.",
            "The scorer gave no grade {count:,} times; a failure is no label.",
            failed,
        )
        notes.append(FileNote.of("grader_failed", sentence, file, count=failed))
    if seen := sum(label["kind"] == "human" for label in labels):
        sentence = ngettext(
            "{count:,} score was given by a person with the log’s grades in view, so it is not blind.",
            "{count:,} scores were given by people with the log’s grades in view, so they are not blind.",
            seen,
        )
        notes.append(FileNote.of("not_blind", sentence, file, count=seen))


def sheets(logs: list[Log], options: Options, notes: list[str]) -> list[Sheet]:
    """Ids are the samples' own, with the model, the task and the epoch added only where several would share one."""
    found = []
    for log in logs:
        prefix = "".join(
            f"{getattr(log, part)}:" for part in ("model", "task") if len({getattr(other, part) for other in logs}) > 1
        )
        task = f"{log.task}:" if len({other.task for other in logs}) > 1 else ""
        repeated = len({sample.epoch for sample in log.samples}) > 1
        scorers = _scorers(log, options, notes)
        cases, labels, numbers = [], [], []
        for number, sample in enumerate(log.samples, 1):
            own = f"{sample.id}#{sample.epoch}" if repeated else sample.id
            cluster = cells.text(sample.columns.pop("metadata.cluster", None)) or task + sample.id
            ids = {"case_id": prefix + own, "system": log.model, "task_id": task + own, "cluster": cluster}
            cases.append(ids | sample.columns)
            for name, label in ((one, each) for one in scorers for each in sample.labels.get(one, ())):
                labels.append({"case_id": prefix + own, "criterion": scorers[name]} | label)
                numbers.append(number)
        _take_notes(log.file, labels, notes)
        found.append(without_empty_content(from_records(log.file, cases, unit="sample")))
        found.append(label_sheet(log.file, labels, numbers, "sample", scorers, synonyms=_GRADES))
    return found
