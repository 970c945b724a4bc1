"""The one HTTP client. It is the only code that sees a key."""

import asyncio
import json
import re
import urllib.request
from difflib import get_close_matches
from typing import Any, Self
from urllib.parse import quote, urlsplit

import aiohttp

from calibration.providers import completions
from calibration.providers.completions import Completion, decoded, dig, listed
from calibration.providers.faults import Cause, Fault
from calibration.providers.provider import Provider

MAX_RESPONSE_BYTES = 4 * 1024**2
LISTING_SECONDS = 8
# Shorter keys are placeholders such as "none", which ordinary text holds too.
_SHORTEST_SECRET = 8


class Client:
    def __init__(self, provider: Provider) -> None:
        self._url, self._key, self._timeout = provider.url, provider.key, provider.timeout
        self._destination = provider.destination
        self._headers = provider.headers | {"Content-Type": "application/json", "User-Agent": "Kappadesk"}
        if self._key:
            self._headers["Authorization"] = f"Bearer {self._key}"
        # Read once: aiohttp's trust_env would look the proxy up again in a thread for every call.
        address = urlsplit(self._url)
        direct = address.hostname in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(self._destination)
        self._proxy = None if direct else urllib.request.getproxies().get(address.scheme)

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar(), proxy=self._proxy
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def complete(self, request: dict[str, Any]) -> Completion:
        """Raises Fault."""
        return completions.read(*await self._send("POST", "/chat/completions", json.dumps(request), self._timeout))

    async def models(self) -> list[Any]:
        """The provider's list of models; empty if it gives none."""
        return listed(await self._get("/models"), "data")

    async def host_slug(self, model: str, host: str) -> str:
        """A reply names its host for people ("DeepInfra"); a request must name it by its slug ("deepinfra/fp8")."""
        endpoints = listed(await self._get(f"/models/{quote(model)}/endpoints"), "data", "endpoints")
        tags = [str(each["tag"]) for each in endpoints if dig(each, "provider_name") == host and dig(each, "tag")]
        return completions.storable(tags[0])[:200] if tags else re.sub(r"\s+", "-", host.lower())

    async def _get(self, path: str) -> Any:
        try:
            status, _, text = await self._send("GET", path, None, LISTING_SECONDS)
        except Fault:
            return None
        return decoded(text) if status == 200 else None

    async def _send(self, method: str, path: str, data: str | None, seconds: float) -> tuple[int, str, str]:
        # A deadline for the whole call: DeepSeek's keep-alive lines would renew a read timeout for ever.
        timeout = aiohttp.ClientTimeout(total=seconds, sock_connect=10)
        body = bytearray()
        try:
            # A redirect is not followed: case text goes to the configured address and nowhere else.
            async with self._session.request(
                method, self._url + path, data=data, headers=self._headers, timeout=timeout, allow_redirects=False
            ) as response:
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_RESPONSE_BYTES:
                        raise Fault(Cause.UNREADABLE, f"it is larger than {MAX_RESPONSE_BYTES >> 20} MiB")
        except aiohttp.ClientSSLError:
            raise Fault(Cause.UNREACHABLE, f"no trusted TLS connection to {self._destination}") from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            raise Fault(Cause.UNREACHABLE, f"no connection to {self._destination}") from None
        except TimeoutError:
            raise Fault(Cause.TIMEOUT, f"{seconds:g} s") from None
        except (aiohttp.ClientError, OSError) as fault:
            raise Fault(Cause.SERVER, f"the connection broke: {type(fault).__name__}") from None
        text = body.decode(errors="replace")
        if len(self._key) >= _SHORTEST_SECRET:
            text = text.replace(self._key, "[key]")
        return response.status, response.headers.get("Retry-After", ""), text


def advice_on(provider: Provider, model: str) -> tuple[bool | None, str]:
    """Whether the provider lists this id (None if it gave no list), and a sentence that says so."""

    async def fetch() -> list[Any]:
        async with Client(provider) as client:
            return await client.models()

    entries = {str(dig(entry, "id")): entry for entry in asyncio.run(fetch())}
    if not entries:
        return None, f"{provider.destination} gave no list of models, so the id was not checked."
    entry = entries.get(provider.alias_of(model) or model)
    if entry is None:
        near = ", ".join(name for name in get_close_matches(model, entries, cutoff=0) if name.isprintable())
        return False, f"{provider.destination} does not list “{model}”. It may be an alias; the nearest ids are {near}."
    sentence = f"{provider.destination} lists this model"
    try:
        prices = [float(dig(entry, "pricing", side)) * 1e6 for side in ("prompt", "completion")]
        sentence += f", at ${prices[0]:.3g} for a million tokens in and ${prices[1]:.3g} out"
    except (TypeError, ValueError):
        pass
    if re.fullmatch(r"[0-9-]{10}", until := str(dig(entry, "expiration_date"))[:10]):
        sentence += f", until {until}"
    return True, f"{sentence}."
