"""A judge provider on loopback that keeps the rules of a vendor, of a server behind `local` or of an endpoint.

    with Provider(lambda call: "pass" if "good" in call.case else "fail") as provider:
        site.env |= provider.env

The answer function gets a `Call` and returns a label, a `Says` (the message's exact content) or an `Http`. For the
kind `local`, `server` names whose rules hold: vllm, ollama or dashscope. What each refuses is in provider_rules.py,
and the other hosted vendors are in provider_vendors.py.
"""

import asyncio
import json
import re
import threading
import time
from collections import Counter
from dataclasses import dataclass, field

from aiohttp import web

from tests import provider_rules as rules
from tests.provider_rules import HOSTS, MODELS
from tests.provider_vendors import THINKING_TOKENS, VENDORS

KEY = "sk-loopback-0123456789abcdef"


@dataclass
class Call:
    body: dict
    headers: dict
    # 1 the first time that this case is asked of this model with this prompt.
    attempt: int = 1
    at: float = field(default_factory=time.monotonic)
    raw: bytes = b""

    @property
    def system(self):
        first = self.body.get("messages", [{}])[0]
        return first["content"] if first.get("role") == "system" else self.body.get("system", "")

    @property
    def case(self):
        return json.dumps(self.body["case"]) if "case" in self.body else self.body["messages"][-1]["content"]

    @property
    def fields(self):
        if "case" in self.body:
            return self.body["case"]
        code = self.case.split()[3]
        parts = re.split(rf"\n--- (.*) \({code}\) ---\n", self.case.rpartition("\n")[0])
        return dict(zip(parts[1::2], parts[2::2], strict=True))


@dataclass
class Says:
    content: str | None
    finish: str = "stop"
    reasoning: str | None = None
    # Of each token, for a call that asks. A token is three bytes.
    logprob: float | None = None


@dataclass
class Http:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)
    # Seconds of blank lines before the body, as DeepSeek sends while a request waits.
    keep_alive: float = 0


def error(status, message="Something went wrong", **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Http(status, {"error": {"message": message, "type": "invalid_request_error", "code": status}}, headers)


class Provider:
    def __init__(self, answer=lambda call: "pass", kind="local", latency=0.0, port=0, remember=True, **more):
        """`more` may hold `server`, its `context` in tokens, the `usage` that replies state, `host` and `tls`, the
        `name` of its connection, and the `logprob` of each token of a plain label's reply.
        """
        self.name, self.vendor, self.logprob = more.get("name", kind), VENDORS.get(kind), more.get("logprob")
        self.server, self.context, self.usage = more.get("server", kind), more.get("context"), more.get("usage", {})
        self.host, self.tls = more.get("host", "127.0.0.1"), more.get("tls")
        self.answer, self.kind, self.latency, self.port, self.remember = answer, kind, latency, port, remember
        self.calls, self.count, self.in_flight, self.most_in_flight = [], 0, 0, 0
        self._attempts = Counter()

    @property
    def url(self):
        return (
            f"{'https' if self.tls else 'http'}://{self.host}:{self.port}{self.vendor.base if self.vendor else '/v1'}"
        )

    @property
    def env(self):
        return {f"{self.name.upper()}_BASE_URL": self.url, f"{self.name.upper()}_API_KEY": KEY}

    def __enter__(self):
        app = web.Application(client_max_size=2**26)
        route = self.vendor.route if self.vendor else "/v1" if self.kind == "endpoint" else "/v1/chat/completions"
        app.router.add_post(route, self._complete)
        app.router.add_get(re.sub("/chat/completions|/messages", "", route) + "/models", self._models)
        app.router.add_get("/v1/models/{author}/{slug}/endpoints", self._endpoints)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._await(self._runner.setup())
        self._await(web.TCPSite(self._runner, self.host, self.port, backlog=1024, ssl_context=self.tls).start())
        self.port = self._runner.addresses[0][1]
        return self

    def __exit__(self, *_):
        self._await(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _await(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _models(self, request):
        extra = {"pricing": {"prompt": "0.00000009", "completion": "0.0000001"}} if self.kind == "openrouter" else {}
        return web.json_response({"object": "list", "data": [{"id": model} | extra for model in MODELS[self.kind]]})

    async def _endpoints(self, request):
        return web.json_response({"data": {"endpoints": [{"tag": t, "provider_name": n} for t, n in HOSTS.items()]}})

    async def _complete(self, request):
        call = Call(await request.json(), dict(request.headers), raw=await request.read())
        self.count += 1
        if self.remember:
            asked = (call.body["model"], call.system, call.case)
            self._attempts[asked] += 1
            call.attempt = self._attempts[asked]
            self.calls.append(call)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(self.latency(call) if callable(self.latency) else self.latency)
            answer = self._refusal(call) or self.answer(call)
            if isinstance(answer, str):
                answer = self._says(call, answer)
            if isinstance(answer, Says):
                answer = Http(200, self.completion(call, answer))
            text = answer.body if isinstance(answer.body, str) else json.dumps(answer.body)
            if not answer.keep_alive:
                return web.Response(status=answer.status, text=text, headers=answer.headers)
            response = web.StreamResponse(status=answer.status, headers=answer.headers)
            await response.prepare(request)
            for _ in range(int(answer.keep_alive / 0.05)):
                await response.write(b"\n")
                await asyncio.sleep(0.05)
            await response.write_eof(text.encode())
            return response
        finally:
            self.in_flight -= 1

    def trouble(self, name):
        """The vendor's own error for this."""
        status, message, *rest = self.vendor.troubles[name]
        return Http(*self.vendor.error(status, message.format(key=KEY), *rest))

    def _thinks(self, call):
        return self.vendor.thinks(call.body) if self.vendor else rules.thinks(self.server, call.body)

    def _says(self, call, label):
        content = json.dumps({"reason": "It reads that way.", "label": label})
        if not self._thinks(call):
            return Says(content, logprob=self.logprob)
        # Thinking comes out of the token limit.
        fits = call.body.get("max_tokens", call.body.get("max_completion_tokens", 2**20)) >= THINKING_TOKENS + 50
        return Says(content if fits else "", "stop" if fits else "length", "Let me think.", self.logprob)

    def _refusal(self, call):
        if vendor := self.vendor:
            if vendor.key_in(call.headers) != KEY:
                return self.trouble("key")
            if call.body["model"] not in vendor.models:
                return self.trouble("no_model")
            refused = next(vendor.refusals(call.body, call.headers), None)
            return refused and Http(*vendor.error(*refused))
        if self.kind != "local" and call.headers.get("Authorization") != f"Bearer {KEY}":
            return error(401, f"Authentication Fails, your key {call.headers.get('Authorization')} is invalid")
        refused = next(rules.refusals(self.server, call.body, self.context), None)
        return refused and error(*refused)

    def completion(self, call, says):
        if self.kind == "endpoint":
            return says.content
        thought = THINKING_TOKENS * self._thinks(call)
        body = self.vendor.reply(call.body, says, thought) if self.vendor else self._chat_completion(call, says)
        if call.body.get("logprobs") and says.logprob is not None:
            text = says.content.encode()
            pieces = [text[start : start + 3] for start in range(0, len(text), 3)]
            tokens = [
                {"token": each.decode(errors="replace"), "bytes": list(each), "logprob": says.logprob}
                for each in pieces
            ]
            body["choices"][0]["logprobs"] = {"content": [each | {"top_logprobs": [each]} for each in tokens]}
        return body

    def _chat_completion(self, call, says):
        message = {"role": "assistant", "content": says.content}
        if says.reasoning is not None:
            message["reasoning" if self.server in ("openrouter", "vllm", "ollama") else "reasoning_content"] = (
                says.reasoning
            )
        usage = {"prompt_tokens": 300, "completion_tokens": 50, "total_tokens": 350}
        choices = [{"index": 0, "finish_reason": says.finish, "message": message}]
        body = {"object": "chat.completion", "model": call.body["model"], "choices": choices, "usage": usage}
        if self.server == "ollama":
            body["system_fingerprint"] = "fp_ollama"
        if self.kind == "deepseek":
            usage |= {"prompt_cache_hit_tokens": 256, "prompt_cache_miss_tokens": 44}
            body |= {"model": call.body["model"].replace("v4-flash", "flash"), "system_fingerprint": "fp_loopback"}
        if self.kind == "openrouter":
            usage |= {"cost": 0.0001, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.0001}}
            if call.body["model"] in rules.ROUTERS:
                body["model"] = MODELS["openrouter"][self.count % 2]
            # Unless a request is pinned, the hosts take turns.
            slug = call.body.get("provider", {}).get("order", [[*HOSTS][self.count % len(HOSTS)]])[0]
            if call.headers.get("X-OpenRouter-Metadata") == "enabled":
                available = [{"provider": name, "selected": tag == slug} for tag, name in HOSTS.items()]
                body["openrouter_metadata"] = {"endpoints": {"available": available}}
        usage |= self.usage
        return body
