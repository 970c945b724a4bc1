"""Digests and Ed25519 seals over JSON values. They follow the values, so re-indenting a file changes neither."""

import hashlib
import json
from typing import Any

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

_DEL = 0x7F


def canonical(value: Any) -> bytes:
    """Sorted keys, no spaces, ASCII only, and `1` for `1.0`, as tools that rewrite JSON spell it."""
    return _canonical_text(json.dumps(value))


def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def text_digest(text: str) -> bytes:
    """The bytes of the `digest` of the value that this JSON spells."""
    # msgspec is several times as fast, but it escapes nothing from DEL on, and it refuses NaN.
    try:
        if text.isascii() and (written := _write_quickly(_read_quickly(text))).isascii() and _DEL not in written:
            return hashlib.sha256(written).digest()
    except msgspec.DecodeError:
        pass
    return hashlib.sha256(_canonical_text(text)).digest()


class Key:
    """A site's key, from its 32 secret bytes in hexadecimal."""

    def __init__(self, secret: str) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(secret))
        self.public = self._private.public_key().public_bytes_raw().hex()

    def seal(self, value: Any) -> dict[str, str]:
        return {"key": self.public, "ed25519": self._private.sign(canonical(value)).hex()}


def holds(seal: Any, value: Any) -> bool:
    """Whether the seal was made over this value by the key that it names."""
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(seal["key"]))
        key.verify(bytes.fromhex(seal["ed25519"]), canonical(value))
    except (InvalidSignature, KeyError, TypeError, ValueError):
        return False
    return seal.keys() == {"key", "ed25519"}


def _number(text: str) -> float | int:
    number = float(text)
    return int(number) if number.is_integer() else number


def _canonical_text(text: str) -> bytes:
    return _write(_read(text)).encode()


_read = json.JSONDecoder(parse_float=_number).decode
_write = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
_read_quickly = msgspec.json.Decoder(float_hook=lambda text: msgspec.Raw(json.dumps(_number(text)))).decode
_write_quickly = msgspec.json.Encoder(order="sorted").encode
