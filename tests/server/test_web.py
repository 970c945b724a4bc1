import http.client
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from server import web


@pytest.fixture
def served(monkeypatch):
    """The real server. Gives a way to ask it, and one to keep some of its threads busy until the test ends."""
    done, begun = threading.Event(), threading.Semaphore(0)

    def site(environ, start_response):
        if environ["QUERY_STRING"] == "slow":
            begun.release()
            done.wait(30)
        start_response("200 OK", [])
        return [b"answered"]

    def ask(path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", int(server.effective_port), timeout=10)
        connection.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        with connection.getresponse() as response:
            answer = response.status, response.read().decode()
        connection.close()
        return answer

    def hold(path, count):
        """Gives a function that lets every slow request end, and gives the answers to these."""
        asked = [people.submit(ask, f"{path}?slow") for _ in range(count)]
        assert all(begun.acquire(timeout=10) for _ in range(min(count, web.THREADS_A_PROJECT)))
        return lambda: done.set() or [each.result() for each in asked]

    monkeypatch.setattr(web, "application", site)
    server = web.listen(web.bind("127.0.0.1", 0))
    loop = threading.Thread(target=server.run, daemon=True)
    loop.start()
    with ThreadPoolExecutor(24) as people:
        yield ask, hold
        done.set()
    server.task_dispatcher.shutdown()
    server.trigger.pull_trigger(server.close)
    loop.join(10)


def test_reports_hold_up_no_label_and_labels_no_health_check(served):
    ask, hold = served
    hold("/p/large/report/", 6)
    hold("/p/other/report/", 2)
    for path in ("/p/other/label/", "/p/large/label/", "/sign-in/", "/static/app.css"):
        assert ask(path) == (200, "answered")
    hold("/p/other/label/", 6)
    hold("/p/large/label/", 2)
    assert ask("/health") == ask("/static/app.css") == (200, "answered")


@pytest.mark.parametrize("slow", ["/p/large/report/", "/api/v1/projects/large/report", "/p/large/label/"])
def test_one_project_holds_up_no_other_and_its_own_requests_are_all_answered(served, slow):
    ask, hold = served
    release = hold(slow, 20)
    for path in ("/p/other/report/", "/api/v1/projects/other/report", "/p/other/label/", "/new/", "/sign-in/"):
        assert ask(path) == (200, "answered")
    assert release() == [(200, "answered")] * 20
    assert ask(slow) == (200, "answered")


def test_an_upload_over_the_limit_is_refused_in_our_words(served):
    ask, _ = served
    status, page = ask("/p/any/upload/", "POST", Content_Length=str(2**30 + 1))
    assert status == 413 and "<h1>Nothing was saved</h1>" in page and "limit of 1,024 MiB" in page
    assert ask("/api/v1/projects/any/cases", "POST", Content_Length=str(2**31))[1].startswith('{"detail": "This upload')
