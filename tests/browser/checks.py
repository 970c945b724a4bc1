from axe_playwright_python.sync_playwright import Axe

from tests import build


def assert_accessible(page):
    """axe finds nothing serious, and nothing sticks out of a phone's screen."""
    assert not _serious_faults(page), page.url
    size = page.viewport_size
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375, page.url
    page.set_viewport_size(size)


def assert_readable_in_the_dark(page):
    page.emulate_media(color_scheme="dark")
    assert not _serious_faults(page, runOnly=["color-contrast", "link-in-text-block"]), page.url
    page.emulate_media(color_scheme="light")


def _serious_faults(page, **options):
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    run = "options => axe.run(options).then(results => results.violations)"
    faults = page.evaluate(run, {"resultTypes": ["violations"], **options})
    return [(fault["id"], fault["nodes"][0]["html"]) for fault in faults if fault["impact"] in ("serious", "critical")]


def sign_in(page, server, member):
    cookies = build.client(member).cookies.items()
    page.context.add_cookies([{"name": name, "value": cookie.value, "url": server.url} for name, cookie in cookies])
