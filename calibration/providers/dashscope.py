import re
from typing import Any

from calibration.providers.faults import Cause
from calibration.providers.provider import Fallback, Parameters, Provider, json_format
from kappadesk.domain.scale import Scale


class DashScope(Provider):
    """Alibaba's Model Studio, the maker's own service for Qwen. genai-prices does not list it."""

    profile = "dashscope"
    default_url = "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"
    suggested = ("qwen3.8-flash", "qwen3.8-max")
    fallbacks = (Fallback("response_format", r"json mode response is not supported when enable_thinking"),)
    causes = (
        (re.compile(r"\nallocationquota\.freetieronly\n|\Afree allocated quota exceeded"), Cause.QUOTA),
        (re.compile(r"\A(<400> [\w.]+: )?range of input length"), Cause.TOO_LONG),
        (re.compile(r"\A(<400> [\w.]+: )?(range of max_tokens|this model only support stream)"), Cause.SETUP),
        (re.compile(r"\n(model\.)?access_?denied[\w.]*\n"), Cause.KEY),
    )

    def options(self, model: str, parameters: Parameters, scale: Scale | None, host: str) -> dict[str, Any]:
        # Only some of its models take a schema.
        return {"enable_thinking": parameters.thinking} | parameters.effort_field | json_format(parameters, None)
