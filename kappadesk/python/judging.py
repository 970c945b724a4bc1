"""Calling the user's function on a run's questions, and sending its replies as they come."""

import inspect
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

from anyio.from_thread import BlockingPortal, start_blocking_portal
from tqdm import tqdm

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale
from kappadesk.domain.text import one_line, storable
from kappadesk.files import cells
from kappadesk.files.errors import listing, quote
from kappadesk.python.connection import Answer
from kappadesk.python.frames import plain

Reply = dict[str, Any]
Call = Callable[..., Any]

# A crash loses at most this much work.
SEND_SECONDS = 1.0
SEND_REPLIES = 1000
SEND_CHARACTERS = 2_000_000
MAX_TEXT = 20_000
# So many failures in a row mean a bug, a bad key or an outage, not hard cases.
HOPELESS = 20


class Asked(NamedTuple):
    reply: Reply
    fault: Exception | None
    again: bool


def bar(run: Answer, shown: bool) -> Any:
    # A log file keeps every state of the bar.
    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    done = run.labelled + run.failed
    name, every = one_line(run.judge), 0.2 if live else 10
    return tqdm(total=run.total, initial=done, desc=name, unit=_("case"), mininterval=every, disable=not shown)


def reply_of(returned: Any) -> Reply:
    """From a label, a label and a reason, or a dict or an object with `label`, `reason` and `confidence`."""
    given: Mapping[str, Any]
    if isinstance(returned, Mapping) and "label" in returned:
        given = returned
    elif hasattr(returned, "label"):
        given = {name: getattr(returned, name, None) for name in ("label", "reason", "confidence")}
    elif isinstance(returned, tuple) and len(returned) == 2:
        given = {"label": returned[0], "reason": returned[1]}
    else:
        given = {"label": returned}
    reply: Reply = {name: storable(cells.text(plain(given.get(name))))[:MAX_TEXT] for name in ("label", "reason")}
    confidence = plain(given.get("confidence"))
    return reply | {"confidence": confidence if isinstance(confidence, Real) else None}


class Judging:
    """One run. `api` calls the project's API. `unsent` outlives it, for a later call to send what it could not."""

    def __init__(self, api: Call, run: Answer, function: Call, unsent: list[Reply]) -> None:
        self.api, self.run, self.function, self.unsent = api, run, function, unsent
        self.path, self.sent_at, self.characters = f"/runs/{run.id}", time.monotonic(), 0
        self.scale, self.in_a_row = Scale(tuple(run.labels)), 0
        # Why the latest failed reply failed.
        self.fault: Exception | None = None

    def through(self, concurrency: int, progress: bool) -> Answer:
        """Whatever ends it, the replies in hand are sent and the run does not stay open."""
        try:
            with start_blocking_portal() as portal, bar(self.run, progress) as self.bar:
                if concurrency == 1:
                    self._one_by_one(portal)
                else:
                    self._in_threads(portal, concurrency)
            self._send()
        except ConnectionError:
            raise
        except BaseException:
            with suppress(ConnectionError, Refusal):
                self._send()
                self.api("POST", f"{self.path}/cancel")
            raise
        return self.run

    def _one_by_one(self, portal: BlockingPortal) -> None:
        """In the caller's thread, where Ctrl-C interrupts it and objects that belong to a thread work."""
        for question in self._questions():
            self._take(self._ask(portal, question))
            self._keep_up()

    def _in_threads(self, portal: BlockingPortal, concurrency: int) -> None:
        questions = self._questions()
        flying: set[Future[Asked]] = set()
        with ThreadPoolExecutor(concurrency) as pool:
            try:
                while True:
                    for question in islice(questions, concurrency - len(flying)):
                        flying.add(pool.submit(self._ask, portal, question))
                    if not flying:
                        return
                    for done in wait(flying, SEND_SECONDS, FIRST_COMPLETED).done:
                        flying.remove(done)
                        self._take(done.result())
                    self._keep_up()
            finally:
                # Calls in flight have been paid for.
                for done in wait(flying).done:
                    if done.exception() is None:
                        self._take(done.result())

    def _questions(self) -> Iterator[Answer]:
        after = 0
        while page := self.api("GET", f"{self.path}/questions", after=after):
            for question in page:
                if self.run.state != "running":
                    return
                yield question
            after = page[-1].id

    def _ask(self, portal: BlockingPortal, question: Answer) -> Asked:
        began = time.monotonic()
        fault: Exception | None = None
        try:
            returned = self.function(plain(question.fields))
            reply = reply_of(portal.call(_awaited, returned) if inspect.isawaitable(returned) else returned)
        except Exception as error:
            reply, fault = {"error": storable(f"{type(error).__name__}: {error}")[:MAX_TEXT]}, error
        if not fault and not self.scale.match(reply["label"]):
            sentence = _("It returned {label}, which is not one of {labels}.")
            fault = ValueError(sentence.format(label=quote(reply["label"] or None), labels=listing(self.scale.labels)))
        return Asked(reply | {"question": question.id, "seconds": time.monotonic() - began}, fault, question.again)

    def _take(self, asked: Asked) -> None:
        self.unsent.append(asked.reply)
        self.characters += sum(len(text) for text in asked.reply.values() if isinstance(text, str))
        self.fault = asked.fault or self.fault
        # Cases that failed before may well fail again, and must not keep the rest from being asked.
        self.in_a_row = self.in_a_row + (not asked.again) if asked.fault else 0
        self.bar.update()

    def _keep_up(self) -> None:
        if self.in_a_row >= HOPELESS:
            sentence = _("The function failed {count} times in a row, so the run was stopped. The last was {fault!r}.")
            raise Refusal("hopeless", sentence, count=self.in_a_row, fault=self.fault) from self.fault
        full = len(self.unsent) >= SEND_REPLIES or self.characters > SEND_CHARACTERS
        if self.unsent and (full or time.monotonic() - self.sent_at >= SEND_SECONDS):
            self._send()

    def _send(self) -> None:
        self.run = self.api("POST", f"{self.path}/replies", {"replies": self.unsent})
        self.unsent.clear()
        self.sent_at, self.characters = time.monotonic(), 0


async def _awaited(awaitable: Any) -> Any:
    return await awaitable
