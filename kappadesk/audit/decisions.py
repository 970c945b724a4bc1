"""What the signatures of a frozen report come to. Pages, the gate and `verify` all ask `decide`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

# One of a file's `signatures`.
Entry = Mapping[str, Any]

APPROVED, CONDITIONAL, REJECTED = CHOICES = ("approved", "conditional", "rejected")
# An entry that takes back its signer's last one. Both stay in the file.
WITHDRAWN = "withdrawn"


class Requirement(NamedTuple):
    """Whose approval a report needs."""

    signers: int = 1
    # One of them must have had no part in the prompts.
    independent: bool = False

    @classmethod
    def of(cls, policies: Iterable[Mapping[str, Any]]) -> "Requirement":
        """The strictest of these frozen policies. Those of earlier methods ask for one signer."""
        asked = [(policy.get("signers", 1), policy.get("independent_signer", False)) for policy in policies]
        return cls(max(signers for signers, _ in asked), any(independent for _, independent in asked))

    def covers(self, other: "Requirement") -> bool:
        return self.signers >= other.signers and self.independent >= other.independent


class Decision(NamedTuple):
    code: Literal["unsigned", "awaiting", "approved", "conditional", "rejected"]
    required: Requirement
    # Each signer's last entry, unless they withdrew it. Oldest first.
    signatures: tuple[Entry, ...]

    @property
    def approves(self) -> bool:
        return self.code in (APPROVED, CONDITIONAL)

    @property
    def conditions(self) -> list[Entry]:
        return [each for each in self.signatures if choice(each) == CONDITIONAL]

    @property
    def rejections(self) -> list[Entry]:
        return [each for each in self.signatures if choice(each) == REJECTED]

    @property
    def lacks_independent(self) -> bool:
        return self.required.independent and not any(each.get("independent") for each in self.signatures)

    def by(self, signer: str) -> Entry | None:
        return next((each for each in self.signatures if each["signer"] == signer), None)


def choice(entry: Entry) -> str:
    """A signature from before there was a choice is an approval."""
    return entry.get("decision", APPROVED)


def decide(required: Requirement, entries: Iterable[Entry]) -> Decision:
    """One rejection outweighs any number of approvals, and one signer's conditions bind the whole approval."""
    last: dict[str, Entry] = {}
    for entry in entries:
        last.pop(entry["signer"], None)
        if choice(entry) != WITHDRAWN:
            last[entry["signer"]] = entry
    found = Decision("unsigned", required, tuple(last.values()))
    if not last:
        return found
    if found.rejections:
        return found._replace(code="rejected")
    if len(last) < required.signers or found.lacks_independent:
        return found._replace(code="awaiting")
    return found._replace(code="conditional" if found.conditions else "approved")


def ever_approved(required: Requirement, entries: Sequence[Entry]) -> bool:
    return any(decide(required, entries[: count + 1]).approves for count in range(len(entries)))
