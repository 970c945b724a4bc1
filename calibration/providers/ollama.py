"""Ollama drops part of a prompt that exceeds its context, and answers as if it had read it all."""

import re

from calibration.providers.completions import Completion
from calibration.providers.faults import Cause, Fault

FINGERPRINT = "fp_ollama"
# Each takes about a token at least: a word, three digits, or two Chinese characters.
_PIECE = re.compile(r"[A-Za-z\u00c0-\u052f\u1e00-\u1eff]+|[0-9]{1,3}|[\u4e00-\u9fff]{1,2}")
_FEWEST_TOKENS_A_PIECE = 0.8
# A cut keeps half the context, which was never under 2,048 by default. Some versions count less after a cache hit.
_FEWEST_KEPT = 1024


def check_read_whole(completion: Completion, prompt: str) -> None:
    """Raises Fault if Ollama counted too few tokens for this prompt. Its count is the only sign of a cut."""
    if completion.input_tokens < _FEWEST_KEPT:
        return
    if completion.input_tokens < _FEWEST_TOKENS_A_PIECE * len(_PIECE.findall(prompt)):
        raise Fault(Cause.TOO_LONG, "prompt_cut", tokens=completion.input_tokens)
