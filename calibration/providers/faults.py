"""Why a call gave no label. A cause and its detail are codes and values, worded only when they are shown."""

from enum import StrEnum
from typing import Any

from kappadesk.domain.messages import gettext as _

# Plain JSON: a "code", and the values that its sentence names.
Coded = dict[str, Any]


class Cause(StrEnum):
    # Of one case.
    NO_CONTENT = "no_content"
    MODERATED = "moderated"
    TOO_LONG = "too_long"
    REJECTED = "rejected"
    EMPTY = "empty"
    CUT_OFF = "cut_off"
    UNREADABLE = "unreadable"
    RAISED = "raised"
    # Of the moment.
    RATE_LIMITED = "rate_limited"
    SERVER = "server"
    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    # Of the whole run.
    KEY = "key"
    BALANCE = "balance"
    QUOTA = "quota"
    SETUP = "setup"
    PROXY = "proxy"
    OTHER_MODEL = "other_model"


PASSING = {Cause.RATE_LIMITED, Cause.SERVER, Cause.UNREACHABLE, Cause.TIMEOUT}
FATAL = {Cause.KEY, Cause.BALANCE, Cause.QUOTA, Cause.SETUP, Cause.PROXY, Cause.OTHER_MODEL}


class Fault(Exception):
    def __init__(
        self, cause: Cause, code: str = "", /, *, retry_after: float | None = None, sure: bool = True, **values: object
    ) -> None:
        """`code` and `values` are the detail.

        A cause is not `sure` if it was read from the words of a message, which may quote the case.
        """
        super().__init__(cause, code)
        self.cause, self.retry_after, self.sure = cause, retry_after, sure
        self.detail: Coded = {"code": code, **values} if code else {}

    @property
    def may_be_billed(self) -> bool:
        """Whether the request may have reached the model, though no reply came back."""
        return self.cause == Cause.TIMEOUT or self.detail.get("code") == "connection_broke"

    def as_reason(self, code: str, **values: object) -> Coded:
        """A run's reason to wait or to stop that rests on this fault. See calibration.notes."""
        return {"code": code, "cause": self.cause, "detail": self.detail, **values}


def cause_words(cause: str) -> str:
    return {
        Cause.NO_CONTENT: _("The case has nothing in the fields that this version reads."),
        Cause.MODERATED: _("The provider’s moderation refused the case."),
        Cause.TOO_LONG: _("The case is too long for the model."),
        Cause.REJECTED: _("The provider rejected the request."),
        Cause.EMPTY: _("The reply was empty."),
        Cause.CUT_OFF: _("The reply was cut off at the token limit, which a new version can raise."),
        Cause.UNREADABLE: _("The reply named no single label."),
        Cause.RAISED: _("The function raised an exception."),
        Cause.RATE_LIMITED: _("The provider asked for fewer requests."),
        Cause.SERVER: _("The provider had a fault."),
        Cause.UNREACHABLE: _("The provider could not be reached."),
        Cause.TIMEOUT: _("The provider did not answer in time."),
        Cause.KEY: _("The provider refused the key."),
        Cause.BALANCE: _("The account’s balance is used up."),
        Cause.QUOTA: _("The account has reached its quota or spending limit."),
        Cause.SETUP: _("The provider cannot serve this model as it is set up."),
        Cause.PROXY: _("The proxy refused the call, so it never reached the provider."),
        Cause.OTHER_MODEL: _("More than one model answers for this id, so no verdict could hold."),
    }[Cause(cause)]


def detail_words(detail: Coded | None) -> str:
    if not detail:
        return ""
    sentence = {
        "status": _("The status was HTTP {status}."),
        "message": _("With HTTP {status} it said: “{message}”"),
        "no_completion": _("It sent HTTP 200 without a completion."),
        "broke_off": _("The reply ended with “{finish}”."),
        "too_large": _("It is larger than {mebibytes} MiB."),
        "untrusted": _("No trusted TLS connection could be made to {address}. SSL_CERT_FILE can name your own CA."),
        "unread_authority": _("Its certificate is not trusted, and {variable} names none that can be read."),
        "no_connection": _("No connection could be made to {address}."),
        "no_proxy_connection": _("No connection could be made to the proxy at {proxy}."),
        "proxy_status": _("The proxy at {proxy} answered with HTTP {status}."),
        "deadline": _("The limit is {seconds:g} s."),
        "connection_broke": _("The connection broke ({error})."),
        "prompt_cut": _("Ollama read only {tokens:,} tokens of it. Raise OLLAMA_CONTEXT_LENGTH on that server."),
        "other_model": _("First it was {first}, and now {second}."),
        "quoted": _("Its only label is quoted from the case."),
        "mentioned": _("It mentions a label without giving it as its answer."),
        "no_label": _("It has no “label” field that holds text."),
        "several_labels": _("It gives different labels."),
        "label_outside": _("It names a label outside its JSON."),
        "many_objects": _("It holds too many objects."),
        "broken_json": _("Its JSON is broken."),
        "not_found": _("The rule {rule} finds no answer in it."),
        "unclosed": _("It has {mark} without the closing mark."),
        "not_a_label": _("What the rule finds is more than a label."),
        "not_a_score": _("What the rule finds is not a number."),
        "own_fault": _("Kappadesk hit a fault of its own; its log has the details."),
        # Release 1 stored words.
        "stored": "({text})",
    }[detail["code"]]
    return sentence.format(**detail)


def words(cause: str, detail: Coded | None) -> str:
    return f"{cause_words(cause)} {detail_words(detail)}".rstrip()
