from calibration.providers.provider import Provider
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal

FUNCTION = "python"


class Function(Provider):
    """Stands for a function in a user's own process, which no worker can call. See calibration.functions."""

    profile = FUNCTION
    prompted = lists_models = False

    @property
    def destination(self) -> str:
        return ""

    @property
    def vendor(self) -> str:
        return _("A Python function")

    def check_environment(self) -> None:
        sentence = _("This version is a Python function. It runs in your own process, through `kappadesk.Client`.")
        raise Refusal("own_process", sentence)
