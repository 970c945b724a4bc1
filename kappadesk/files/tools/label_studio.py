"""Label Studio's exports: annotations are human labels, predictions are judges'."""

from collections.abc import Collection, Iterator
from itertools import product
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.scale import fold
from kappadesk.files import cells, columns
from kappadesk.files.errors import FileError, FileNote, listing, place, quote
from kappadesk.files.options import Options
from kappadesk.files.sheets import Sheet, from_records
from kappadesk.files.tools.fields import (
    as_list,
    choose,
    chosen,
    decoded,
    dig,
    hide_all_but,
    label_sheet,
    mapping,
    no_labels,
    objects,
    records,
)

# A result's type, and the key of its value that holds the label.
_LABEL_KEYS = {
    "choices": "choices",
    "rating": "rating",
    "number": "number",
    "pairwise": "selected",
    "taxonomy": "taxonomy",
}
# The last actions on an annotation that mean its author started from another answer.
_COPIED = ("prediction", "propagated_annotation", "fixed_and_accepted")
# What the CSV and JSON-MIN exports add to a task's data and answers.
_BOOKKEEPING = ("annotator", "annotation_id", "lead_time", "created_at", "updated_at", "agreement")
# In those exports, the names that are a task's data and hardly ever a question's.
_TASK_TEXT = ("text", "input", "output", "prompt", "question", "query", "context", "instruction", "dialogue")

# The code of the note that labels are blind only because whoever brought the file says so.
ATTESTED_BLIND = "attested_blind"


def are_tasks(keys: Collection[str]) -> bool:
    return "data" in keys and any(k in keys for k in ("annotations", "completions", "predictions", "total_annotations"))


def has_data(sheet: Sheet) -> bool:
    return any(isinstance(decoded(cell), dict) for cell in sheet.columns[sheet.header.index("data")])


def are_annotations(keys: Collection[str]) -> bool:
    return all(key in keys for key in ("result", "task", "completed_by"))


def is_table(keys: Collection[str]) -> bool:
    return {"annotator", "annotation_id", "lead_time"} <= set(map(columns.key, keys))


def from_storage(stored: list[Sheet], options: Options, notes: list[str]) -> list[Sheet]:
    """Target storage has a file for each annotation, with its task inside. Together they are one export."""
    tasks: dict[str, dict[str, Any]] = {}
    for sheet in stored:
        for row, annotation in enumerate(records(sheet)):
            task = mapping(annotation, "task") or {"id": annotation["task"], "data": {}}
            if not (task_id := cells.text(task.get("id"))):
                raise sheet.error(row, "blank_id", _("The annotation names no task."))
            tasks.setdefault(task_id, task | {"annotations": []})["annotations"].append(annotation)
    return sheets(stored[0].file, list(tasks.values()), options, notes)


def from_table(sheet: Sheet, options: Options, notes: list[str]) -> Sheet:
    """The CSV and JSON-MIN exports, which put a task's data and its answers side by side, unmarked."""
    given = chosen(sheet, options)
    roles = dict(enumerate(columns.assign(sheet.header, {}))) | given
    kept = {
        i for i, role in roles.items() if role.name not in columns.FIELDS or columns.key(sheet.header[i]) in _TASK_TEXT
    }
    found = hide_all_but(sheet, kept, options)
    has_labels = any(role.name in ("human", "label") for role in roles.values())
    if not has_labels:
        answers = [
            name
            for index, name in enumerate(sheet.header)
            if index not in {*kept, *given}
            and columns.key(name) not in _BOOKKEEPING
            and f"metadata.{name}" not in options.for_file(sheet.file, sheet.title).columns
            and columns.look_like_labels(sheet.columns[index])
        ]
        names = choose(sheet.name, answers, options)
        if len(names) > 1 and not options.question:
            # Nothing tells a question from a short value in the task's data, so only known ones are taken.
            names = {name: name for name in names if fold(name) in map(fold, (options.criterion, *options.known))}
            if not names:
                sentence = _("Any of {names} may hold its labels. Choose one, or export as JSON, which marks them.")
                flags = "--question NAME, --column HEADER=CRITERION/human"
                raise FileError(
                    "several_questions", sentence, sheet.name, "", flags, names=listing(answers), choices=answers
                )
        for name in names:
            found.header[sheet.header.index(name)] = f"{name}_human" if len(set(names.values())) > 1 else "human"
            sentence = _("{column} is read as the annotators’ labels.")
            notes.append(FileNote.of("question_guessed", sentence, sheet.name, column=quote(name)))
        has_labels = bool(names)
    unmarked = has_labels and not any(role.name == "blind" for role in roles.values())
    if unmarked and options.no_predictions:
        sentence = _("Its labels count as blind on your word that the annotators saw no predictions.")
        notes.append(FileNote.of(ATTESTED_BLIND, sentence, sheet.name))
    elif unmarked:
        sentence = _(
            "This form of Label Studio’s export does not say which labels began as predictions, and those are not "
            "blind. Export as JSON, which does, or confirm that the annotators saw no predictions."
        )
        raise FileError("blindness_unknown", sentence, sheet.name, "", "--no-predictions")
    return found


def sheets(file: str, tasks: list[Any], options: Options, notes: list[str]) -> list[Sheet]:
    cases = from_records(file, [task.get("data") for task in tasks], unit="task")
    roles = [role.name for role in columns.assign(cases.header, options.columns)]
    if "case_id" not in roles:
        sentence = _("The tasks’ data has no case id, so Label Studio’s own task ids stand in.")
        notes.append(FileNote.of("task_ids", sentence, file))
        cases.header.append("case_id")
        cases.columns.append([task.get("id") for task in tasks])
        roles.append("case_id")
    answers = [
        (number, case_id, answer)
        for number, (task, case_id) in enumerate(zip(tasks, cases.columns[roles.index("case_id")], strict=True), 1)
        for answer in _answers(task)
    ]
    found = (_question(result) for *_rest, answer in answers for result in _results(answer[2]))
    questions = choose(file, found, options)
    if len(set(questions.values())) > 1:
        many = {name for *_rest, answer in answers for name in questions if len(_choices(answer[2], [name])) > 1}
        if many and len(many) < len(questions):
            sentence = _("These questions take several choices, and are left out: {names}.")
            notes.append(FileNote.of("many_choices", sentence, file, names=listing(sorted(many))))
            questions = {name: name for name in questions if name not in many}
    asked = {own: [name for name in questions if questions[name] == own] for own in questions.values()}
    rows, numbers = [], []
    latest: dict[tuple[Any, ...], dict[str, Any]] = {}
    for (number, case_id, (kind, rater, answer)), criterion in product(answers, asked):
        if (label := _label(answer, asked[criterion], file, number)) is not None:
            row = {"case_id": case_id, "rater": rater, "kind": kind, "label": label, "reason": _note(answer)}
            saw_another = (number, criterion, kind, rater, False) in latest
            row["criterion"], row["blind"] = criterion, kind == "judge" or (_is_blind(answer) and not saw_another)
            # Reviewers choose what to send back, so the gate has to account for a case that is left without a label.
            row["superseded"] = _was_rejected(answer)
            if kind == "judge" and (sureness := _score(answer, asked[criterion])) is not None:
                row["confidence"] = sureness
            key = (number, criterion, kind, rater, row["blind"])
            if key in latest:
                latest[key]["superseded"] = True
            latest[key] = row
            rows.append(row)
            numbers.append(number)
    _take_notes(file, tasks, rows, notes)
    cases.beside_answers = any(_predictions(task) for task in tasks)
    return [cases, label_sheet(file, rows, numbers, "task", questions)]


def _is_blind(answer: dict[str, Any]) -> bool:
    """A result that was filled in for the annotator has the origin "prediction", or "prediction-changed"."""
    prefilled = any(cells.text(result.get("origin")).startswith("prediction") for result in objects(answer, "result"))
    copied = answer.get("parent_prediction") or answer.get("parent_annotation") or answer.get("last_action") in _COPIED
    return not (prefilled or copied)


def _was_rejected(answer: dict[str, Any]) -> bool:
    if action := answer.get("last_action"):
        return bool(action == "rejected")
    reviews = _in_order(objects(answer, "reviews"))
    return bool(reviews) and reviews[-1].get("accepted") is False


def _was_skipped(annotation: dict[str, Any]) -> bool:
    marks = (cells.text(annotation.get(key)).lower() for key in ("was_cancelled", "skipped"))
    return any(mark in ("true", "1") for mark in marks) or annotation.get("last_action") == "skipped"


def _in_order(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(items, key=lambda item: cells.text(item.get("created_at")))


def _annotations(task: dict[str, Any]) -> list[dict[str, Any]]:
    return objects(task, "annotations") or objects(task, "completions")


def _predictions(task: dict[str, Any]) -> list[dict[str, Any]]:
    # The community edition lists bare ids, and gives the prediction itself only inside an annotation.
    inside = [mapping(annotation, "prediction") for annotation in _annotations(task)]
    found = {cells.text(p.get("id") or index): p for index, p in enumerate(filter(None, inside), -len(inside))}
    return objects(task, "predictions") or list(found.values())


def _answers(task: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for annotation in _in_order(_annotations(task)):
        if not _was_skipped(annotation):
            by = annotation.get("completed_by")
            name = dig(by, "email") or f"user-{cells.text(dig(by, 'id') or by or 0)}"
            yield "human", cells.text(name), annotation
    for prediction in _in_order(_predictions(task)):
        yield "judge", cells.text(prediction.get("model_version")) or "prediction", prediction


def _results(answer: dict[str, Any]) -> list[dict[str, Any]]:
    return [result for result in objects(answer, "result") if cells.text(result.get("type")) in _LABEL_KEYS]


def _question(result: dict[str, Any]) -> str:
    return cells.text(result.get("from_name"))


def _score(prediction: dict[str, Any], questions: list[str]) -> Any:
    """How sure the model was: of this result, else of the prediction if it has no other."""
    results = _results(prediction)
    own = (result.get("score") for result in results if _question(result) in questions)
    return next((score for score in own if score is not None), prediction.get("score") if len(results) == 1 else None)


def _choices(answer: dict[str, Any], questions: list[str]) -> list[Any]:
    values = []
    for result in _results(answer):
        if _question(result) in questions:
            values += as_list(dig(result, "value", _LABEL_KEYS[result["type"]]))
    return values


def _label(answer: dict[str, Any], questions: list[str], file: str, number: int) -> Any:
    if len(values := _choices(answer, questions)) > 1:
        sentence = _("One answer holds several choices ({labels}), but a case takes one label. Keep one.")
        raise FileError("several_choices", sentence, file, place("task", number), labels=listing(values))
    # A taxonomy's choice is its path from the root.
    return next((" > ".join(map(cells.text, one)) if isinstance(one, list) else one for one in values), None)


def _note(answer: dict[str, Any]) -> str:
    texts = [dig(result, "value", "text") for result in objects(answer, "result") if result.get("type") == "textarea"]
    return "\n".join(cells.text(line) for text in texts for line in as_list(text))


def _take_notes(file: str, tasks: list[Any], rows: list[dict[str, Any]], notes: list[str]) -> None:
    annotated = any(not _was_skipped(annotation) for task in tasks for annotation in _annotations(task))
    if annotated and not any(row["kind"] == "human" for row in rows):
        sentence = _("Its annotations give no label: none answers the question with a choice, a rating or a number.")
        notes.append(FileNote.of("no_tool_labels", sentence, file))
    elif not rows:
        notes.append(no_labels(file))
    if drafts := sum(len(task["drafts"]) for task in tasks if isinstance(task.get("drafts"), list)):
        sentence = ngettext("{count:,} draft is left out.", "{count:,} drafts are left out.", drafts)
        notes.append(FileNote.of("drafts", sentence, file, count=drafts))
    if rejected := sum(_was_rejected(annotation) for task in tasks for annotation in _annotations(task)):
        sentence = ngettext(
            "{count:,} annotation was rejected in review, so it does not count.",
            "{count:,} annotations were rejected in review, so they do not count.",
            rejected,
        )
        notes.append(FileNote.of("rejected", sentence, file, count=rejected))
    if skips := sum(_was_skipped(a) for task in tasks for a in _annotations(task)):
        sentence = ngettext(
            "{count:,} skipped annotation is left out.", "{count:,} skipped annotations are left out.", skips
        )
        notes.append(FileNote.of("skips", sentence, file, count=skips))
    if seen := sum(not row["blind"] for row in rows):
        sentence = ngettext(
            "{count:,} label was copied from a prediction or an annotation, so it is not blind.",
            "{count:,} labels were copied from a prediction or an annotation, so they are not blind.",
            seen,
        )
        notes.append(FileNote.of("not_blind", sentence, file, count=seen))
    listed = [task for task in tasks if isinstance(task.get("predictions"), list)]
    if missing := sum(max(0, len(task["predictions"]) - len(_predictions(task))) for task in listed):
        sentence = ngettext(
            "{count:,} prediction is given only by id, and so is left out.",
            "{count:,} predictions are given only by id, and so are left out.",
            missing,
        )
        notes.append(FileNote.of("predictions_by_id", sentence, file, count=missing))
