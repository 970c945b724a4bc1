"""The one HTTP client. It is the only code that sees a key."""

import asyncio
import json
import re
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, Self
from urllib.parse import quote

import aiohttp

from calibration.providers import network
from calibration.providers.completions import BilledFault, Completion, decoded, dig, listed
from calibration.providers.faults import Cause, Fault
from calibration.providers.provider import Change, Messages, Parameters, Provider
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.scale import Scale
from kappadesk.domain.text import storable
from kappadesk.domain.wording import paragraph

MAX_RESPONSE_BYTES = 4 * 1024**2
LISTING_SECONDS = 8
# Shorter keys are placeholders such as "none", which ordinary text holds too.
_SHORTEST_SECRET = 8
# Faults that asking for token probabilities may have caused. OpenAI refuses them with a 403.
_SUSPECT = {Cause.REJECTED, Cause.SETUP, Cause.KEY, Cause.SERVER}


class Client:
    def __init__(self, provider: Provider) -> None:
        self._provider, self._key, self._timeout = provider, provider.key, provider.timeout
        self._url = provider.address(provider.path)
        # What the server has wanted otherwise than it was first sent: a value for each field, or None for nothing.
        self.changes: dict[str, Any] = {}
        self._takes_logprobs = False
        self._destination = provider.destination
        self._headers = provider.headers | {"Content-Type": "application/json", "User-Agent": "Kappadesk"}
        if self._key:
            self._headers |= provider.credentials()
        # Read once: aiohttp's trust_env would look the proxy up again in a thread for every call.
        self._proxy = network.proxy_for(self._url)
        encrypted = any(url.lower().startswith("https:") for url in (self._url, self._proxy or ""))
        self._trust = network.trust() if encrypted else None

    async def __aenter__(self) -> Self:
        connector = aiohttp.TCPConnector(limit=0, ssl=self._trust.context if self._trust else True)
        self._session = aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.DummyCookieJar(), proxy=self._proxy
        )
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._session.close()

    async def complete(self, request: dict[str, Any], parameters: Parameters) -> Completion:
        """Raises Fault. If the server refuses a field that has a fallback, it is asked again with that."""
        return await self._complete(changed(request, self.changes), parameters)

    async def _complete(self, request: dict[str, Any], parameters: Parameters) -> Completion:
        try:
            completion = self._provider.read(*await self._send("POST", self._url, json.dumps(request), self._timeout))
        except BilledFault:
            raise
        except Fault as fault:
            change = self._provider.change_for(request, parameters, fault) or self._without_logprobs(request, fault)
            if not change:
                raise
            billed = fault.detail.get("code") == "too_large"
        else:
            self._takes_logprobs |= "logprobs" in request
            return completion
        completion = await self._complete(changed(request, {change.field: change.value}), parameters)
        if change.always:
            # If the field changed again further down, that is the value which worked.
            self.changes.setdefault(change.field, change.value)
        return replace(completion, times_billed=2) if billed else completion

    def _without_logprobs(self, request: dict[str, Any], fault: Fault) -> Change | None:
        """Servers refuse them in many words and some in none, so until they have been taken once any refusal counts."""
        if "logprobs" not in request or fault.detail.get("status") in (401, 404) or fault.retry_after:
            return None
        if fault.detail.get("code") == "too_large":
            return Change("logprobs", None, always=False)
        named = "logprob" in fault.detail.get("message", "").lower()
        if fault.cause in _SUSPECT and (named or not self._takes_logprobs):
            return Change("logprobs", None, always=not self._takes_logprobs and (named or fault.cause != Cause.SERVER))
        return None

    async def models(self) -> list[Any]:
        """The provider's list of models; empty if it gives none."""
        return listed(await self._get(self._provider.models_path), "data")

    async def host_slug(self, model: str, host: str) -> str:
        """A reply names its host for people ("DeepInfra"); a request must name it by its slug ("deepinfra/fp8")."""
        endpoints = listed(await self._get(f"/models/{quote(model)}/endpoints"), "data", "endpoints")
        tags = [str(each["tag"]) for each in endpoints if dig(each, "provider_name") == host and dig(each, "tag")]
        return storable(tags[0])[:200] if tags else re.sub(r"\s+", "-", host.lower())

    async def _get(self, path: str) -> Any:
        try:
            status, _, text = await self._send("GET", self._provider.address(path), None, LISTING_SECONDS)
        except Fault:
            return None
        return decoded(text) if status == 200 else None

    async def _send(self, method: str, url: str, data: str | None, seconds: float) -> tuple[int, str, str]:
        # A deadline for the whole call: DeepSeek's keep-alive lines would renew a read timeout for ever.
        timeout = aiohttp.ClientTimeout(total=seconds, sock_connect=10)
        body = bytearray()
        try:
            # A redirect is not followed: case text goes to the configured address and nowhere else.
            async with self._session.request(
                method, url, data=data, headers=self._headers, timeout=timeout, allow_redirects=False
            ) as response:
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_RESPONSE_BYTES:
                        raise Fault(Cause.UNREADABLE, "too_large", mebibytes=MAX_RESPONSE_BYTES >> 20)
        except aiohttp.ClientSSLError:
            if self._trust and self._trust.unread:
                raise Fault(Cause.UNREACHABLE, "unread_authority", variable=self._trust.unread[0]) from None
            raise Fault(Cause.UNREACHABLE, "untrusted", address=self._destination) from None
        except aiohttp.ClientHttpProxyError as refusal:
            raise self._proxy_fault(refusal.status) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            if self._proxy:
                raise Fault(Cause.UNREACHABLE, "no_proxy_connection", proxy=network.address_of(self._proxy)) from None
            raise Fault(Cause.UNREACHABLE, "no_connection", address=self._destination) from None
        except TimeoutError:
            raise Fault(Cause.TIMEOUT, "deadline", seconds=seconds) from None
        except (aiohttp.ClientError, OSError) as fault:
            raise Fault(Cause.SERVER, "connection_broke", error=type(fault).__name__) from None
        if response.status == 407:
            raise self._proxy_fault(407)
        text = body.decode(errors="replace")
        if len(self._key) >= _SHORTEST_SECRET:
            text = text.replace(self._key, "[key]")
        # Azure gives the wait more exactly in a header of its own.
        exact = response.headers.get("retry-after-ms", "")
        return response.status, f"{exact}e-3" if exact.isdecimal() else response.headers.get("Retry-After", ""), text

    def _proxy_fault(self, status: int) -> Fault:
        if not self._proxy:
            # One that the network puts in the way, which no variable names.
            return Fault(Cause.PROXY, "status", status=status)
        cause = Cause.UNREACHABLE if status >= 500 or status in (408, 429) else Cause.PROXY
        return Fault(cause, "proxy_status", proxy=network.address_of(self._proxy), status=status)


def changed(request: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """The request with these values, and without the fields whose value is None."""
    request = {field: value for field, value in (request | changes).items() if value is not None}
    if "logprobs" not in request:
        request.pop("top_logprobs", None)
    return request


def ask_once(
    provider: Provider, model: str, messages: Messages, parameters: Parameters, scale: Scale | None
) -> Completion:
    """One call outside any run, with no retry. Raises Fault."""

    async def ask() -> Completion:
        request = provider.request(model, messages, parameters, scale, parameters.host)
        async with Client(provider) as client:
            return await client.complete(request, parameters)

    return asyncio.run(ask())


def advice_on(provider: Provider, model: str) -> tuple[bool | None, str]:
    """Whether the provider lists this id (None if it gave no list), and a sentence that says so."""

    async def fetch() -> list[Any]:
        async with Client(provider) as client:
            return await client.models()

    if not provider.lists_models:
        return None, ""
    entries = {provider.listed_id(str(dig(entry, "id"))): entry for entry in asyncio.run(fetch())}
    address = provider.destination
    if not entries:
        return None, _("{address} gave no list of models, so the id was not checked.").format(address=address)
    entry = entries.get(provider.listed_id(model))
    if entry is None:
        near = ", ".join(name for name in get_close_matches(model, entries, cutoff=0) if name.isprintable())
        sentence = _("{address} does not list “{model}”. It may be an alias; the nearest ids are {near}.")
        return False, sentence.format(address=address, model=model, near=near)
    sentences = [_("{address} lists this model.").format(address=address)]
    with suppress(TypeError, ValueError):
        prices = {side: float(dig(entry, "pricing", side)) * 1e6 for side in ("prompt", "completion")}
        sentences.append(
            _("It costs ${prompt:.3g} for a million tokens in and ${completion:.3g} out.").format(**prices)
        )
    if re.fullmatch(r"[0-9-]{10}", until := str(dig(entry, "expiration_date"))[:10]):
        sentences.append(_("It is served until {date}.").format(date=until))
    return True, paragraph(*sentences)
