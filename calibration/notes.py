"""The words for a run's reason: what it waits for, or why it stopped. Needs no Django."""

from calibration import amounts
from calibration.providers import faults
from calibration.providers.faults import Cause, Coded
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.wording import paragraph


def words(reason: Coded) -> str:
    """The fault if there was one, then what follows from it, then the host if that may be to blame."""
    if not reason:
        return ""
    values = reason | {name: amounts.duration(reason[name]) for name in ("wait", "timeout") if name in reason}
    if "dollars" in reason:
        values["dollars"] = amounts.dollars(reason["dollars"])
    sentences = [faults.words(reason["cause"], reason["detail"])] if "cause" in reason else []
    sentences.append(_sentence(reason).format(**values))
    if "host" in reason:
        sentences.append(_about_host(reason).format(**reason))
    return paragraph(*sentences)


def _sentence(reason: Coded) -> str:
    if reason["code"] == "fatal":
        return {
            Cause.KEY: _("Correct {prefix}_API_KEY, start Kappadesk again and resume the run."),
            Cause.BALANCE: _("Top it up and resume the run."),
            Cause.QUOTA: _("Raise the limit at the provider, or wait until it is renewed, and resume the run."),
            Cause.SETUP: _("Check the model id, its parameters and {prefix}_BASE_URL."),
            Cause.PROXY: _("Correct HTTPS_PROXY, HTTP_PROXY or NO_PROXY, start Kappadesk again and resume the run."),
            Cause.OTHER_MODEL: _("Make a new version that names one model."),
        }[reason["cause"]]
    return {
        # While it runs.
        "retrying": _("The run is trying again."),
        "paused": _("The run goes on in {wait}."),
        "silent": _("The provider has answered no call for {wait}. A call is given up after {timeout}."),
        "sharing": _("Other runs are using all the calls that this provider takes at once. This one waits its turn."),
        # Once it has stopped.
        "cap": _("The next call could pass the cap of {dollars}. Raise the cap to go on."),
        "token_cap": _(
            "No price is known, and the next call could pass the cap of {tokens:,} tokens. "
            "Raise the token cap, or enter the prices on the judge’s page, to go on."
        ),
        "long_wait": _("It asks for a wait of {wait}. Resume the run after that."),
        "outage": _("Check the provider’s address and state, then resume the run."),
        "quota": _("That has lasted too long for a limit by the minute. Check the balance, then resume the run."),
        "hopeless": _("{calls} calls in a row gave no label. Check the model, its parameters and the prompt."),
        "off_scale": _("{calls} calls in a row gave no label of the scale. Check the model and the prompt."),
        "no_client": _("No connection could be set up ({error}). Check the proxy’s variables."),
        "own_fault": _("Kappadesk hit a fault of its own; the worker’s log has the details. Resume to try again."),
        # Release 1 stored words.
        "stored": "{text}",
    }[reason["code"]]


def _about_host(reason: Coded) -> str:
    if reason["leaves_host"]:
        return _("This run is pinned to the host {host}. A new run may find another host.")
    return _("This run is pinned to the host {host}. A new version can name another.")
