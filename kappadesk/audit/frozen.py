"""The frozen report as a file: everything a report was computed from, the report, a digest and a seal."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from kappadesk.analysis import probes
from kappadesk.analysis.build import build_report
from kappadesk.analysis.confident_part import Cut, fixed_part
from kappadesk.analysis.report import Report, plain
from kappadesk.audit import decisions, packing, seal
from kappadesk.domain.policy import Policy
from kappadesk.domain.refusal import Refusal
from kappadesk.study.study import Study

KIND = "kappadesk frozen report"
# How the file is laid out. Format 2 packs the cases that nobody labelled, if they are many: see `packing`.
FORMAT = 2
# How labels become figures and verdicts. Raise it with any release that changes a code or a number of a report;
# tests/kappadesk/audit/test_methods.py fails until you do, and gives the steps. A file that names none is of method 1.
METHOD = 5
# What is added round the content once it is digested.
ENVELOPE = ("digest", "seal", "signatures", "signatures_seal")
# The codes of the findings that a signed verdict has lapsed, or was rejected. Approving a new report ends both.
STALE, REJECTED = LAPSES = ("stale", "rejected")

Document = dict[str, Any]


class ReportOptions(NamedTuple):
    """Those of `build_report`."""

    seed: int = 0
    judge: str | None = None
    compare: tuple[str, str] | None = None
    success: str | None = None


def compose(about: Document, criteria: Sequence[Document]) -> Document:
    """The content. `about` is plain JSON on the project and its cases; `criteria` are from `compose_criterion`.

    One criterion's entries stand at the top. Those of several stand under "criteria".
    """
    whole = {"kind": KIND, "format": FORMAT, "method": METHOD, **about, "software": software()}
    return whole | (criteria[0] if len(criteria) == 1 else {"criteria": list(criteria)})


def criteria_of(document: Document) -> list[Document]:
    """For each criterion, the file as it would read with that one alone."""
    shared = {name: value for name, value in document.items() if name != "criteria"}
    return [shared | own for own in document.get("criteria", [{}])]


def criterion_of(part: Document) -> tuple[int, str]:
    """The number and the name, when it was frozen, of one of `criteria_of`. A project's only criterion has no name."""
    stated = part.get("criterion", {"number": 1, "name": ""})
    return stated["number"], stated["name"]


def compose_criterion(
    study: Study,
    policy: Policy,
    options: ReportOptions,
    evidence: Mapping[str, probes.Evidence],
    judges: Mapping[str, Document],
    about: Document,
    listed: np.ndarray,
) -> Document:
    """One criterion's entries. `judges` and `about` are plain JSON, on each version and on the criterion.

    `listed` is from `packing.listed_among`.
    """
    whole, study = study, _reported(study, about, policy, options.seed)
    report = build_report(study, policy, *options)
    success = report.comparison.success if report.comparison else options.success
    return {
        **about,
        "policy": asdict(policy),
        "seed": options.seed,
        "options": {"judge": options.judge, "compare": plain(options.compare), "success": success},
        "report": report.to_dict(),
        "judges": {
            judge.name: {
                **judges[judge.name],
                "probes": plain(probes.probe(study, judge, evidence[judge.name], policy)),
                "evidence": evidence[judge.name].to_dict(study, judge),
            }
            for judge in study.judges
        },
        "study": packing.describe_study(whole, listed),
    }


def cut_of(document: Document) -> Cut | None:
    """Set where the report is on a part of its one judge. The file's study is of all cases even then."""
    return Cut(*(document["part"][name] for name in Cut._fields)) if "part" in document else None


def _reported(study: Study, document: Document, policy: Policy, seed: int) -> Study:
    return fixed_part(study, cut, policy, seed) if (cut := cut_of(document)) else study


def method_of(document: Document) -> int:
    return document.get("method", 1)


def sealed(content: Document, key: seal.Key) -> Document:
    """The file, as yet unsigned."""
    content = content | {"parts": parts(content)}
    digest = seal.digest(content)
    unsigned = {"signatures": [], "signatures_seal": key.seal(signature_list(digest, []))}
    return {"digest": digest, "seal": key.seal(digest), **unsigned, **content}


def content_of(document: Document) -> Document:
    return {name: value for name, value in document.items() if name not in ENVELOPE}


def parts(content: Document) -> dict[str, str]:
    """A digest for each part, so that a change can be placed even where it moves no figure."""
    pieces = {name: value for name, value in content.items() if name not in ("parts", "study", "criteria")}
    if isinstance(study := content.get("study"), dict):
        pieces |= {f"study.{name}": value for name, value in study.items()}
    digests = {name: seal.digest(value) for name, value in pieces.items()}
    for place, own in enumerate(content.get("criteria", ())):
        digests |= {f"criteria[{place}].{name}": digest for name, digest in parts(own).items()}
    return digests


def signature(
    document: Document, key: seal.Key, signer: str, signed_at: str, *, decision: str, note: str, independent: bool
) -> Document:
    """An entry for `signatures`. It names the digest, so it cannot be moved to another file."""
    wrote = prompts_by(document, signer)
    entry = {
        "signer": signer,
        "signed_at": signed_at,
        "decision": decision,
        "note": note,
        "wrote_prompt": wrote,
        "independent": independent and not wrote,
        "digest": document["digest"],
    }
    return entry | {"seal": key.seal(entry)}


def signature_list(digest: str, entries: Sequence[decisions.Entry]) -> Document:
    """What `signatures_seal` is made over, so that no entry can be left out or moved."""
    return {"digest": digest, "signatures": list(entries)}


def requirement_of(document: Document) -> decisions.Requirement:
    return decisions.Requirement.of(part["policy"] for part in criteria_of(document))


def prompts_by(document: Document, signer: str) -> list[str]:
    """The judges whose prompt this person wrote or chose."""
    judges = (pair for part in criteria_of(document) for pair in part["judges"].items())
    return sorted({name for name, judge in judges if signer in judge["authors"]})


def recompute(document: Document) -> tuple[Study, Policy, Report]:
    """What today's method makes of one criterion's labels. It leaves out a comparison that it would refuse."""
    study, policy = packing.whole_study(document), Policy(**document["policy"])
    options = ReportOptions(document["seed"], **document["options"])
    study = _reported(study, document, policy, options.seed)
    try:
        return study, policy, build_report(study, policy, *options)
    except Refusal:
        return study, policy, build_report(study, policy, *options._replace(compare=None))


def versions_in_words(software: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {number}" for name, number in software.items())


def software() -> dict[str, str]:
    return {"kappadesk": version("kappadesk"), "numpy": version("numpy"), "python": platform.python_version()}
