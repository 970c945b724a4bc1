"""Signatures and decisions in words."""

from collections.abc import Mapping
from typing import Any

from kappadesk.audit.decisions import REJECTED, WITHDRAWN, Decision, Entry, Requirement, choice
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.wording import listed, paragraph


def title(decision: Decision, trusts: Mapping[str, bool] = {}) -> str:
    """`trusts` says, for each criterion that has a judge, whether the report finds one trustworthy."""
    titles = {
        "unsigned": _("Not signed"),
        "awaiting": _("Awaiting a second signer"),
        "approved": _("Approved"),
        "conditional": _("Approved with conditions"),
        "rejected": _("Rejected"),
    }
    if decision.code == "awaiting" and decision.lacks_independent:
        return _("Awaiting a signer who did not write the prompt")
    if decision.approves and (without := [name for name, trusted in trusts.items() if not trusted]):
        words = _("{decision}, but certifies no judge")
        if any(trusts.values()):
            words = _("{decision}, but certifies no judge on {criteria}")
        return words.format(decision=titles[decision.code], criteria=listed(without, len(without)))
    return titles[decision.code]


def requirement(required: Requirement) -> str:
    sentences = {
        (1, False): _("It takes one signer to approve it."),
        (1, True): _("It takes a signer who did not write the prompt to approve it."),
        (2, False): _("It takes two signers to approve it."),
        (2, True): _("It takes two signers to approve it, one of whom did not write the prompt."),
    }
    return sentences[required]


def signed_by(entry: Entry) -> str:
    """Who decided what, and when. It leaves out the note."""
    sentences = {
        "approved": _("Approved by {signer} on {date}."),
        "conditional": _("Approved with conditions by {signer} on {date}."),
        "rejected": _("Rejected by {signer} on {date}."),
        "withdrawn": _("{signer} withdrew their signature on {date}."),
    }
    part = ""
    if entry["wrote_prompt"] and choice(entry) not in (REJECTED, WITHDRAWN):
        part = _("They also wrote the prompt of {judges}, so this is no independent review.")
    elif entry.get("independent"):
        part = _("They state that they had no part in the prompt.")
    judges = listed(entry["wrote_prompt"], len(entry["wrote_prompt"]))
    said = paragraph(sentences[choice(entry)], part)
    return said.format(signer=entry["signer"], date=entry["signed_at"][:10], judges=judges)


def note(entry: Entry) -> str:
    """The signer's own words, under the name of what they are. Empty if there are none."""
    sentences = {"approved": _("Note: {note}"), "conditional": _("Conditions: {note}")}
    return entry["note"] and sentences.get(choice(entry), _("Reason: {note}")).format(note=entry["note"])


def in_full(entry: Entry) -> str:
    return paragraph(signed_by(entry), note(entry))


def earlier(report: Mapping[str, Any]) -> list[str]:
    """One of a file's `earlier_reports`."""
    sentences = {
        "rejections": _("Report {number} was rejected by {signer} on {date}. Reason: {note}"),
        "conditions": _(
            "{signer} set conditions on report {number} on {date}, which bind this one only if a signer states them "
            "again: {note}"
        ),
    }
    said = [
        sentence.format(number=report["number"], date=each["signed_at"][:10], **each)
        for kind, sentence in sentences.items()
        for each in report.get(kind, ())
    ]
    if report["required"]:
        sentence = _("Report {number} was frozen under a stricter policy, and was not approved. {requirement}")
        said.append(sentence.format(number=report["number"], requirement=requirement(Requirement(*report["required"]))))
    return said
