"""Checking a frozen report from the file alone. It compares codes and numbers, never sentences."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from kappadesk.analysis import probes
from kappadesk.analysis.report import Report, plain
from kappadesk.audit import decisions, frozen, packing, recount, seal
from kappadesk.audit.frozen import Document
from kappadesk.audit.mismatches import Mismatch, differences
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal

_MALFORMED = (ArithmeticError, AssertionError, AttributeError, IndexError, RecursionError, TypeError, ValueError)


class VerifiedStep(NamedTuple):
    code: str
    # Empty when all is well.
    mismatches: tuple[Mismatch, ...]

    @property
    def title(self) -> str:
        titles = {
            "digest": _("The digest matches the content"),
            "seal": _("The seal matches the digest"),
            "figures": _("Every figure and verdict follows from the labels"),
            "recount": _("Its counts, tables, κ and other exact figures follow from the labels"),
            "signatures": _("Its signatures are intact and belong to this report"),
            "cases": _("The cases are those that were frozen"),
        }
        return titles[self.code]


def parse(data: bytes) -> Document:
    """Raises Refusal for what is no frozen report that this release can read."""
    try:
        document = json.loads(data, object_pairs_hook=_unique)
    except (ValueError, RecursionError) as error:
        raise Refusal("not_json", _("It is not valid JSON: {cause}."), cause=str(error)) from None
    if not isinstance(document, dict) or document.get("kind") != frozen.KIND:
        sentence = _("It is not a frozen report. Make one with `kappadesk freeze`, or on the Sign-off tab.")
        raise Refusal("not_frozen", sentence)
    formats, methods = range(1, frozen.FORMAT + 1), range(1, frozen.METHOD + 1)
    if document.get("format") not in formats or frozen.method_of(document) not in methods:
        raise Refusal(
            "frozen_too_new", _("Its format or method is later than this Kappadesk knows. Upgrade to read it.")
        )
    return document


def verify(
    document: Document, *, key: str = "", digest: str = "", readings: Iterable[Mapping[str, Any]] | None = None
) -> list[VerifiedStep]:
    """Every check, with what fails it. A file of an earlier method is recounted, and its verdicts stand as signed.

    `key`, `digest` and `readings` come from outside the file, and it is held to those given. A reading gives each
    case's content by its id, and a case passes if any reading has it as it was frozen.
    """
    checks: dict[str, Callable[[], Iterator[Mismatch]]] = {
        "digest": lambda: _digest(document, digest),
        "seal": lambda: _seal(document, key),
    }
    if frozen.method_of(document) == frozen.METHOD:
        checks["figures"] = lambda: _of_each(document, _recomputed)
    else:
        checks["recount"] = lambda: _of_each(document, _recounted)
    checks["signatures"] = lambda: _signatures(document)
    if readings is not None:
        checks["cases"] = lambda: _cases(document, readings)
    return [VerifiedStep(code, tuple(_guarded(check))) for code, check in checks.items()]


def report(document: Document, recomputed: Report) -> Iterator[Mismatch]:
    """Where the file's report differs from this one. The file also holds sentences, which are passed over."""
    return differences(document["report"], recomputed.to_dict(words=False), "report", _is_sentence)


def _sampling(document: Document) -> Iterator[Mismatch]:
    """The plan must be the one behind the study's strata, whose sizes and weights are figures of the report."""
    plan, sizes = document["sampling"], Counter(filter(None, packing.texts(document, "stratum")))
    yield from differences(plan["sizes"] if plan else {}, dict(sizes), "sampling.sizes")
    if plan and plan["shares"]:
        yield from differences(sum(plan["shares"].values()), 1, "sampling.shares")
        yield from (Mismatch(f"sampling.shares.{name}", "unfounded") for name in sorted(plan["shares"] - sizes.keys()))


def _is_sentence(value: Any) -> bool:
    return isinstance(value, str)


def _guarded(check: Callable[[], Iterator[Mismatch]]) -> Iterator[Mismatch]:
    """An edited file may hold anything anywhere. What cannot be read is a mismatch like any other."""
    try:
        yield from check()
    except KeyError as error:
        yield Mismatch(str(error.args[0]), "lacking")
    except _MALFORMED as error:
        yield Mismatch("", "malformed", found=str(error))


def _of_each(document: Document, check: Callable[[Document], Iterator[Mismatch]]) -> Iterator[Mismatch]:
    if "criteria" not in document:
        yield from check(document)
        return
    parts = frozen.criteria_of(document)
    numbers, names = zip(*map(frozen.criterion_of, parts), strict=True)
    yield from differences([len(set(numbers)), len(set(names))], [len(parts)] * 2, "criteria")
    for place, (own, part) in enumerate(zip(document["criteria"], parts, strict=True)):
        # What the criteria share is stated once, so that none can be checked against other cases or another plan.
        twice = [Mismatch(name, "unfounded") for name in sorted(own.keys() & document.keys())]
        for found in chain(twice, _guarded(partial(check, part))):
            yield found._replace(where=f"criteria[{place}].{found.where}")


def _digest(document: Document, expected: str) -> Iterator[Mismatch]:
    content = frozen.content_of(document)
    actual = seal.digest(content)
    if actual != document["digest"]:
        yield Mismatch("digest", "differs", document["digest"], actual)
    if expected and actual != expected.lower():
        yield Mismatch("digest", "unexpected", expected, actual)
    stated, found = document["parts"], frozen.parts(content)
    for part in sorted(stated.keys() | found.keys()):
        if stated.get(part) != found.get(part):
            yield Mismatch(part, "changed_after_freezing")


def _seal(document: Document, key: str) -> Iterator[Mismatch]:
    if not seal.holds(document["seal"], document["digest"]):
        yield Mismatch("seal", "seal_broken")
    if key and document["seal"]["key"] != key.lower():
        yield Mismatch("seal.key", "unexpected", key, document["seal"]["key"])


def _signatures(document: Document) -> Iterator[Mismatch]:
    for place, entry in enumerate(document["signatures"]):
        where = f"signatures[{place}]"
        if not seal.holds(entry["seal"], {name: value for name, value in entry.items() if name != "seal"}):
            yield Mismatch(where, "changed_after_signing")
        if entry["seal"]["key"] != document["seal"]["key"]:
            yield Mismatch(where, "another_key")
        if entry["digest"] != document["digest"]:
            yield Mismatch(where, "another_digest")
        wrote = frozen.prompts_by(document, entry["signer"])
        yield from differences(entry["wrote_prompt"], wrote, f"{where}.wrote_prompt")
        if decisions.choice(entry) not in (*decisions.CHOICES, decisions.WITHDRAWN):
            yield Mismatch(f"{where}.decision", "unfounded")
        if wrote and entry.get("independent"):
            yield Mismatch(f"{where}.independent", "unfounded")
    # Only what was frozen and signed before there were rejections has no seal over the list.
    if frozen.method_of(document) > 2 or any("decision" in entry for entry in document["signatures"]):
        stated = document["signatures_seal"]
    elif not (stated := document.get("signatures_seal")):
        return
    whole = seal.holds(stated, frozen.signature_list(document["digest"], document["signatures"]))
    if not whole or stated["key"] != document["seal"]["key"]:
        yield Mismatch("signatures", "signatures_changed")


def _recomputed(document: Document) -> Iterator[Mismatch]:
    study, policy, recomputed = frozen.recompute(document)
    yield from report(document, recomputed)
    yield from _consistent(document)
    for judge in study.judges:
        stated, where = document["judges"][judge.name], f"judges.{judge.name}"
        evidence = probes.Evidence.from_dict(stated["evidence"], study, judge)
        found = probes.probe(study, judge, evidence, policy)
        yield from differences(stated["probes"], plain(found, words=False), f"{where}.probes", _is_sentence)
        # Each finding that the probes give must be there. Any other rests on the server's records.
        following = probes.findings(study, judge, evidence, found, policy)
        merged = [finding for finding in judge.findings if finding.code in {each.code for each in following}]
        yield from differences(plain(merged), plain(following), f"{where}.findings")


def _recounted(document: Document) -> Iterator[Mismatch]:
    yield from differences(document["report"], recount.figures(document), "report", lambda entry: True)
    yield from _consistent(document)


def _consistent(document: Document) -> Iterator[Mismatch]:
    """What the file says twice, whatever its method."""
    study, stated = document["study"], document["report"]
    required = ((document, ("project", "number")), (stated, ("simulated", "comparison")))
    yield from (Mismatch(name, "lacking") for part, names in required for name in names if name not in part)
    yield from differences(sorted(document["judges"]), sorted(judge["name"] for judge in study["judges"]), "judges")
    defined = [definition[0] for definition in document["rubric"]["definitions"]]
    yield from differences(defined, study["scale"]["labels"], "rubric")
    known = set(study["cases"]["id"])
    for case in sorted(document["case_hashes"].keys() ^ known):
        yield Mismatch(f"case_hashes.{case}", "lacking" if case in known else "unfounded")
    yield from _sampling(document)
    days = document["policy"]["valid_days"]
    latest = datetime.fromisoformat(document["frozen_at"]) + timedelta(days=days)
    for judge in study["judges"]:
        about, where = document["judges"][judge["name"]], f"judges.{judge['name']}"
        version = about["version"]
        asked = [version["model"], version["number"]]
        yield from differences(asked, [judge["model"], judge["version"]], f"{where}.version")
        yield from differences(judge["tried"], sum(each["tries"] for each in about["tried"]), f"{where}.tried")
        if known.intersection(example[0] for example in version["examples"]).difference(judge["spent"]):
            yield Mismatch(where, "example_counted")
        if datetime.fromisoformat(about["valid_until"]) > latest:
            yield Mismatch(f"{where}.valid_until", "term_too_long", found=days)


def _cases(document: Document, readings: Iterable[Mapping[str, Any]]) -> Iterator[Mismatch]:
    """A further reading is asked for only while those so far leave a mismatch."""
    so_far: list[Mapping[str, Any]] = []
    found: list[Mismatch] = []
    for reading in readings:
        so_far.append(reading)
        if not (found := list(_unmatched(document, so_far))):
            break
    return iter(found) if so_far else _unmatched(document, [])


def _unmatched(document: Document, readings: Sequence[Mapping[str, Any]]) -> Iterator[Mismatch]:
    def hash_of(case: str, start: bytes) -> bytes | Mismatch:
        """The hash of the first reading of this case that begins so."""
        whole = [reading[case] for reading in readings if case in reading]
        # Release 1 dropped the columns that are now kept as hidden fields.
        shown = ({name: value for name, value in each.items() if name in document["fields"]} for each in whole)
        hashes = (seal.text_digest(json.dumps(content)) for content in chain(whole, shown))
        found = next((each for each in hashes if each[: len(start)] == start), None)
        return found or Mismatch("", "case_changed" if whole else "case_absent", case)

    for case, stated in document["case_hashes"].items():
        if (found := hash_of(case, bytes.fromhex(stated))) != bytes.fromhex(stated):
            yield found if isinstance(found, Mismatch) else Mismatch("", "case_changed", case)
    if "packed_cases" not in document:
        return
    of_all, named = hashlib.sha256(), False
    for case, start in zip(packing.packed_ids(document), packing.hash_starts(document), strict=True):
        if isinstance(found := hash_of(case, start), Mismatch):
            named = True
            yield found
        else:
            of_all.update(found)
    if not named:
        yield from differences(document["packed_cases"]["digest"], of_all.hexdigest(), "packed_cases.digest")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of two equal names in one object, a person would believe the first and a program the last."""
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError(_("one object holds the same name twice"))
    return found
