"""The frozen report as a file: everything a report was computed from, the report, a digest and a seal."""

import platform
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from typing import Any, NamedTuple

from kappadesk.analysis import probes
from kappadesk.analysis.build import build_report
from kappadesk.analysis.report import Report, plain
from kappadesk.audit import seal
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.policy import Policy
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import listed
from kappadesk.study.study import Study

KIND = "kappadesk frozen report"
FORMAT = 1
# How labels become figures and verdicts. Raise it with any release that changes a code or a number of a report;
# tests/kappadesk/audit/test_methods.py fails until you do, and gives the steps. A file that names none is of method 1.
METHOD = 3
# What is added round the content once it is digested.
ENVELOPE = ("digest", "seal", "signatures")
# The code of the finding that a signed verdict has lapsed.
STALE = "stale"

Document = dict[str, Any]


class ReportOptions(NamedTuple):
    """Those of `build_report`."""

    seed: int = 0
    judge: str | None = None
    compare: tuple[str, str] | None = None
    success: str | None = None


def compose(
    study: Study,
    policy: Policy,
    options: ReportOptions,
    evidence: Mapping[str, probes.Evidence],
    judges: Mapping[str, Document],
    about: Document,
) -> Document:
    """The content. `judges` and `about` are plain JSON: what the database says of each version, and of the rest."""
    report = build_report(study, policy, *options)
    success = report.comparison.success if report.comparison else options.success
    return {
        "kind": KIND,
        "format": FORMAT,
        "method": METHOD,
        **about,
        "software": software(),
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
        "study": study.to_dict(),
    }


def method_of(document: Document) -> int:
    return document.get("method", 1)


def sealed(content: Document, key: seal.Key) -> Document:
    """The file, as yet unsigned."""
    content = content | {"parts": parts(content)}
    digest = seal.digest(content)
    return {"digest": digest, "seal": key.seal(digest), "signatures": [], **content}


def content_of(document: Document) -> Document:
    return {name: value for name, value in document.items() if name not in ENVELOPE}


def parts(content: Document) -> dict[str, str]:
    """A digest for each part, so that a change can be placed even where it moves no figure."""
    pieces = {name: value for name, value in content.items() if name not in ("parts", "study")}
    if isinstance(study := content.get("study"), dict):
        pieces |= {f"study.{name}": value for name, value in study.items()}
    return {name: seal.digest(value) for name, value in pieces.items()}


def signature(document: Document, signer: str, signed_at: str, note: str, key: seal.Key) -> Document:
    """An entry for `signatures`. It names the digest, so it cannot be moved to another file."""
    entry = {
        "signer": signer,
        "signed_at": signed_at,
        "note": note,
        "wrote_prompt": prompts_by(document, signer),
        "digest": document["digest"],
    }
    return entry | {"seal": key.seal(entry)}


def prompts_by(document: Document, signer: str) -> list[str]:
    """The judges whose prompt this person wrote or chose."""
    return sorted(name for name, judge in document["judges"].items() if signer in judge["authors"])


def signed_by(entry: Document) -> str:
    """A signature in words."""
    sentence = _("Signed by {signer} on {date}.")
    if judges := entry["wrote_prompt"]:
        sentence = _(
            "Signed by {signer} on {date}, who also wrote the prompt of {judges}, so this is no independent review."
        )
    return sentence.format(signer=entry["signer"], date=entry["signed_at"][:10], judges=listed(judges, len(judges)))


def recompute(document: Document) -> tuple[Study, Policy, Report]:
    """What today's method makes of the file's labels. It leaves out a comparison that it would refuse to make."""
    study, policy = Study.from_dict(document["study"]), Policy(**document["policy"])
    options = ReportOptions(document["seed"], **document["options"])
    try:
        return study, policy, build_report(study, policy, *options)
    except Refusal:
        return study, policy, build_report(study, policy, *options._replace(compare=None))


def versions_in_words(software: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {number}" for name, number in software.items())


def software() -> dict[str, str]:
    return {"kappadesk": version("kappadesk"), "numpy": version("numpy"), "python": platform.python_version()}
