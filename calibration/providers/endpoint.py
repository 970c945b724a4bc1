from collections.abc import Mapping
from typing import Any

from calibration.providers import completions
from calibration.providers.completions import Completion, amount, dig, line
from calibration.providers.provider import Provider
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.scale import Scale


class Endpoint(Provider):
    """A team's own code behind an address. docs/reference/providers.md has the contract."""

    profile = "endpoint"
    example_url = "http://127.0.0.1:9000/judge"
    default_concurrency = 4
    needs_key = prompted = lists_models = False

    @property
    def vendor(self) -> str:
        return _("Your own endpoint")

    def address(self, path: str) -> str:
        return self.url

    def question(self, model: str, content: Mapping[str, Any], scale: Scale) -> dict[str, Any]:
        return {"model": model, "case": dict(content), "labels": list(scale.labels)}

    def read(self, status: int, retry_after: str, text: str) -> Completion:
        body = completions.decoded(text)
        if status != 200:
            raise completions.fault_of(status, body, retry_after)
        model, cost = line(dig(body, "model")), amount(dig(body, "cost"))
        return Completion(completions.text_of(text), model=model, cost=cost)
