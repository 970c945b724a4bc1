"""The labelling page in Chromium, timed by the page's own clock."""

import json
import shutil
import statistics
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.peers.tools import Tool

# Longer than the 200 ms in which our desk takes a repeated key for a slip, and it lets either page come to rest.
PAUSE_MS = 400
# Chromium is busy with a new window's own parts for about half a second of processor time.
NEW_WINDOW_MS = 1500
# Notes when each new case has been painted (a task queued in an animation frame runs after that frame's paint), and
# how long that was after the last key went down. So a tool's earlier keystrokes cost it nothing.
WATCH = """
window.painted = [];
let pressed = 0, current;
addEventListener("keydown", (event) => { pressed = event.timeStamp; }, true);
new MutationObserver(() => {
  const shown = document.querySelector(SELECTOR)?.textContent.match(/Case \\d{7}/)?.[0];
  if (!shown || shown === current) return;
  current = shown;
  requestAnimationFrame(() => {
    const channel = new MessageChannel();
    channel.port1.onmessage = () => painted.push(performance.now() - pressed);
    channel.port2.postMessage(0);
  });
}).observe(document, { childList: true, subtree: true, characterData: true });
"""
BYTES = "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"


@contextmanager
def chromium() -> Iterator[Browser]:
    """It can reach 127.0.0.1 and nothing else."""
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    loopback_only = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=loopback_only)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def tab(browser: Browser) -> Iterator[Page]:
    """With an empty cache."""
    with browser.new_context(viewport={"width": 1280, "height": 800}, service_workers="block") as context:
        page = context.new_page()
        # This path makes Label Studio's server call out. Playwright's own routing would delay every other request.
        devtools = context.new_cdp_session(page)
        devtools.send("Network.enable")
        devtools.send("Network.setBlockedURLs", {"urls": ["*heidi-tips*"]})
        yield page


def cold_load(browser: Browser, tool: Tool, project: str, rest_ms: int = 0, repeats: int = 7) -> tuple[float, float]:
    """Median seconds until the first case is on screen, and bytes fetched. A first load warms the server."""
    loads = []
    for _ in range(1 + repeats):
        with tab(browser) as page:
            if rest_ms:
                page.wait_for_timeout(rest_ms)
            seconds = _open(page, tool, project)
            page.wait_for_load_state("load")
            loads.append((seconds, page.evaluate(BYTES)))
    times, sizes = zip(*loads[1:], strict=True)
    return statistics.median(times), statistics.median(sizes)


def keypress(browser: Browser, tool: Tool, project: str, repeats: int = 20, warm_ups: int = 3) -> float:
    """Median seconds from the last keystroke of a label until the next case is on screen."""
    with tab(browser) as page:
        _open(page, tool, project)
        times = []
        for number in range(1, warm_ups + repeats + 1):
            for key in tool.keys:
                page.wait_for_timeout(PAUSE_MS)
                page.keyboard.press(key)
            times.append(_painted(page, number))
    return statistics.median(times[warm_ups:])


def _open(page: Page, tool: Tool, project: str) -> float:
    page.context.add_cookies([{"name": c.name, "value": c.value or "", "url": tool.url} for c in tool.admin.cookies])
    page.add_init_script(f"(() => {{{WATCH.replace('SELECTOR', json.dumps(tool.case_selector))}}})()")
    page.goto(tool.desk_url(project), wait_until="commit")
    return _painted(page, 0)


def _painted(page: Page, number: int) -> float:
    # Seldom, so that asking takes no time from the page.
    for _ in range(400):
        page.wait_for_timeout(150)
        if (milliseconds := page.evaluate(f"window.painted?.[{number}]")) is not None:
            return milliseconds / 1000
    raise TimeoutError("no new case came on screen")
