from calibration.providers.provider import Price, Provider

MODEL = "aml-rules"
FIELD = "transactions"


class Rules(Provider):
    """The built-in reader of transactions. It has no prompt and calls nobody."""

    name = "rules"
    title = "Built-in AML rules"
    default_concurrency = 64

    @property
    def destination(self) -> str:
        return ""

    @property
    def lacks(self) -> str:
        return ""

    def price(self, model: str) -> Price:
        return Price(0, 0, 0)
