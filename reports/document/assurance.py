"""Who signed, how to check it all, and the appendices."""

from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _

from kappadesk.audit import decision_wording, frozen
from kappadesk.render.blocks import Block, Section, Text
from labeling import log_wording
from reports.document.source import Part, each, facts
from reports.models import FrozenReport
from reports.signoff.today import Today
from reports.verdicts.record import frozen_facts


def signers(state: Today) -> Section:
    signed = facts(*((entry["signer"], decision_wording.in_full(entry)) for entry in state.entries))
    meaning = _(
        "A signature is the server’s sealed record that this account signed this very report. It is not a personal "
        "key, and its date is the server’s."
    )
    blocks: list[Block] = [signed, Text(meaning, "quiet")] if state.entries else [Text(_("Nobody has signed it."))]
    return Section(_("Signers"), [Text(decision_wording.requirement(state.decision.required)), *blocks], "signers")


def verifying(report: FrozenReport, parts: Sequence[Part]) -> Section:
    entries = parts[0].entries
    origin = _(
        "This document is made from a frozen file, and is not itself sealed. The file holds every label, a hash of "
        "each case, the rubric, the prompt, the policy and the signatures. Download it from the report’s page, install "
        "Kappadesk, and run this. It needs no network and no database."
    )
    command = " \\\n  ".join(
        (f"kappadesk verify {report.file_name('json')}", f"--digest {report.digest}", f"--key {entries['seal']['key']}")
    )
    if frozen.method_of(entries) == frozen.METHOD:
        proves = _("It checks the digest, the seal and the signatures, and computes every figure and verdict again.")
    else:
        proves = _(
            "It checks the digest, the seal and the signatures, and recounts the figures. This file is of an earlier "
            "method, so its intervals and verdicts are vouched for by the seal alone."
        )
    limits = _(
        "Get the key from the Sign-off tab yourself, since whoever can alter this document can alter the key in it. "
        "Verifying cannot prove that labels were given honestly or blind, that the file is the latest copy, or that "
        "the verdict still holds: the report’s page says how it stands on any later day."
    )
    frozen_by = _("Report {number}, by {author} on {when} UTC.").format(
        number=report.number, author=log_wording.actor(report.author), when=f"{report.created:%Y-%m-%d %H:%M}"
    )
    made = _("Method {method}, in {software}.").format(
        method=frozen.method_of(entries), software=frozen.versions_in_words(entries["software"])
    )
    record = facts((_("Frozen"), frozen_by), (_("Frozen with"), made), (_("Seed"), str(entries["seed"])))
    blocks: list[Block] = [Text(origin), Text(command, kind="verbatim"), Text(proves), Text(limits), record]
    return Section(_("How to verify"), blocks, "verify")


def record(parts: Sequence[Part]) -> Section:
    lead = _("Which cases count, and the acts that could have shaped the result.")
    return Section(_("Record"), [Text(lead), *each(parts, _record)], "record")


def _record(part: Part) -> Iterator[Block]:
    """What is about one judge, such as its probes, is among the findings."""
    yield facts(*((fact.name, fact.text) for fact in frozen_facts(part.entries) if not fact.judge))


def terms() -> Section:
    meanings = facts(
        (_("Case"), _("One item to be labelled, such as an alert or an answer.")),
        (_("Class, typology"), _("The cases that have one label; a group of cases that the data names.")),
        (_("Truth"), _("A known outcome that came with the data. Agreement with it certifies nothing.")),
        (_("The gate"), _("The checks that a judge must pass. The project’s policy sets their thresholds.")),
        (
            _("Cautious reading"),
            _("κ’s safe lower bound: a floor for κ, which allows for looking again as labels come in."),
        ),
        (_("Recall"), _("Of the cases that people put in a class, the share that the judge put there too.")),
        (_("Precision"), _("Of the cases that the judge put in a class, the share that people put there too.")),
        (_("Person with person"), _("How well people agree with each other, as Krippendorff’s α. It reads like κ.")),
        (_("Spent case"), _("One that the prompt’s author had seen the result of. It does not count for that judge.")),
        (_("Spot check"), _("Blind labels on a sample of a later batch of cases, which can raise an alarm.")),
    )
    return Section(_("Terms"), [meanings], "terms")
