from calibration.providers.prices import Price
from calibration.providers.provider import Provider
from kappadesk.domain.messages import gettext as _

MODEL = "aml-rules"
FIELD = "transactions"


class Rules(Provider):
    """The built-in reader of transactions. It has no prompt and calls nobody."""

    profile = "rules"
    prompted = lists_models = False
    default_concurrency = 64

    @property
    def destination(self) -> str:
        return ""

    @property
    def vendor(self) -> str:
        return _("Built-in AML rules")

    def check_environment(self) -> None:
        """It needs no variable."""

    def price(self, model: str) -> Price:
        return Price(0, 0, 0)
