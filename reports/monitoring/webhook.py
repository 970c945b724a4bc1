"""Sending notices to the address in KAPPADESK_WEBHOOK_URL. That address is a secret, so no message ever holds it."""

import asyncio
import hashlib
import logging
from datetime import timedelta
from html import escape
from typing import Any

from django.conf import settings
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line
from labeling.models import Project
from reports.models import Notice

TIMEOUT_SECONDS = 5
FIRST_PAUSE, LONGEST_PAUSE = timedelta(seconds=15), timedelta(hours=1)
GIVE_UP_AFTER = timedelta(days=3)
# The sweep waits meanwhile, and Slack takes about one message a second.
_AT_A_TIME = 5
# How a fault begins if the receiver gave an answer.
_ANSWERED = "HTTP"

logger = logging.getLogger(__name__)


def is_set() -> bool:
    return bool(settings.WEBHOOK_URL)


def key_of(project: Project, event: str, *identity: object) -> str:
    """`identity` tells this from other events of its kind. It holds no primary key, as a restore changes those."""
    return hashlib.sha256(repr((project.created.isoformat(), event, *identity)).encode()).hexdigest()[:32]


def announce(project: Project, event: str, key: str, sentence: str, path: str, **about: Any) -> None:
    """Have the webhook told, unless it has been under this key. Nothing here may be of a case, or from a provider."""
    if not project.notices.filter(key=key).exists():
        url = settings.PUBLIC_URL + path
        text = _as_text(f"{project.name}: {sentence} {url if settings.PUBLIC_URL else ''}")
        body = {"text": text, "id": key, "event": event, "project": project.slug, "url": url, **about}
        Notice.objects.bulk_create([Notice(project=project, key=key, body=body)], ignore_conflicts=True)


def deliver() -> None:
    """Send the notices that are due, oldest first. Of several workers, the one that moves a notice's time sends it."""
    now = timezone.now()
    for notice in Notice.objects.filter(due__lte=now).order_by("due", "pk")[:_AT_A_TIME]:
        row = Notice.objects.filter(pk=notice.pk)
        later = timezone.now() + min(FIRST_PAUSE * 2 ** min(notice.attempts, 10), LONGEST_PAUSE)
        if not row.filter(attempts=notice.attempts).update(attempts=F("attempts") + 1, due=later):
            continue
        fault = _post(notice.body)
        row.update(fault=fault, due=later if fault and later < notice.created + GIVE_UP_AFTER else None)
        if fault:
            if not fault.startswith(_ANSWERED):
                # A receiver that gives no answer would keep the sweep waiting once for each notice.
                Notice.objects.filter(due__lt=later).update(due=later)
            logger.warning("The webhook did not take a notice: %s", fault)
            return


def send_test() -> None:
    """Send a message at once. Raises Refusal with what went wrong."""
    if not is_set():
        raise Refusal("no_webhook", _("No webhook is set. Set KAPPADESK_WEBHOOK_URL and start Kappadesk again."))
    text = "This is a test. Kappadesk will tell this address of alarms, drift, overdue checks and stopped runs."
    if fault := _post({"text": text, "event": "test"}):
        raise Refusal("webhook_failed", _("The webhook did not take the message: {fault}."), fault=fault)


def _as_text(sentence: str) -> str:
    """Slack reads `<!channel>` and `<address|words>` as markup, unless these three characters are escaped."""
    return escape(one_line(sentence).strip(), quote=False)


def _post(body: dict[str, Any]) -> str:
    """What went wrong, if anything did."""
    import aiohttp

    async def post() -> int:
        timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=True) as session,
            session.post(settings.WEBHOOK_URL, json=body, allow_redirects=False) as response,
        ):
            return response.status

    try:
        status = asyncio.run(post())
    except (aiohttp.ClientError, OSError, ValueError) as error:
        # Only its kind is told, since its message holds the address.
        return type(error).__name__
    return "" if 200 <= status < 300 else f"{_ANSWERED} {status}"
