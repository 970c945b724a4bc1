"""Why a call gave no label, and what is to be done about it."""

from enum import StrEnum


class Cause(StrEnum):
    # Of one case.
    NO_CONTENT = "no_content"
    MODERATED = "moderated"
    TOO_LONG = "too_long"
    REJECTED = "rejected"
    EMPTY = "empty"
    CUT_OFF = "cut_off"
    UNREADABLE = "unreadable"
    # Of the moment.
    RATE_LIMITED = "rate_limited"
    SERVER = "server"
    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    # Of the whole run.
    KEY = "key"
    BALANCE = "balance"
    SETUP = "setup"

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = {
    Cause.NO_CONTENT: "The case has nothing in the fields that this version reads",
    Cause.MODERATED: "The provider’s moderation refused the case",
    Cause.TOO_LONG: "The case is too long for the model",
    Cause.REJECTED: "The provider rejected the request",
    Cause.EMPTY: "The reply was empty",
    Cause.CUT_OFF: "The reply was cut off at the token limit, which a new version can raise",
    Cause.UNREADABLE: "The reply named no single label",
    Cause.RATE_LIMITED: "The provider asked for fewer requests",
    Cause.SERVER: "The provider had a fault",
    Cause.UNREACHABLE: "The provider could not be reached",
    Cause.TIMEOUT: "The provider did not answer in time",
    Cause.KEY: "The provider refused the key",
    Cause.BALANCE: "The account’s balance is used up",
    Cause.SETUP: "The provider cannot serve this model as it is set up",
}
PASSING = {Cause.RATE_LIMITED, Cause.SERVER, Cause.UNREACHABLE, Cause.TIMEOUT}
FATAL = {Cause.KEY, Cause.BALANCE, Cause.SETUP}


class Fault(Exception):
    def __init__(self, cause: Cause, detail: str = "", retry_after: float | None = None, sure: bool = True) -> None:
        """A cause is not `sure` if it was read from the words of a message, which may quote the case."""
        self.cause, self.detail, self.retry_after, self.sure = cause, detail, retry_after, sure
        super().__init__(f"{cause.words} ({detail})." if detail else f"{cause.words}.")
