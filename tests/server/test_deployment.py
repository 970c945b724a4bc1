"""The real command, in the surroundings that operators give it."""

import os
import resource
import shutil
import signal
import subprocess
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain
from urllib.parse import urlsplit

import psycopg
import pytest
from kombu.exceptions import OperationalError

from benchmarks.client import Client
from benchmarks.installation import Desk
from server.celery import make_app
from tests.sites import free_port, listens, wait_for

PAIRS = "case_id,text,human,judge\n" + "".join(f"c{n},Text {n},{'ab'[n % 2]},{'ab'[n % 2]}\n" for n in range(80))


def test_nobody_else_can_read_the_database_in_a_folder_that_was_there(site):
    site.env.pop("DATABASE_URL", None)
    site.home.chmod(0o755)
    (site.home / "kappadesk.sqlite3").touch()
    (site.home / "kappadesk.sqlite3").chmod(0o644)
    site.serve()
    modes = {file.name: file.stat().st_mode & 0o077 for file in site.home.glob("kappadesk.sqlite3*")}
    assert modes == {f"kappadesk.sqlite3{end}": 0 for end in ("", "-wal", "-shm")}


def test_health_answers_a_probe_by_address_and_other_pages_do_not(site):
    site.serve()

    def asked(path):
        return urllib.request.urlopen(urllib.request.Request(site.url + path, headers={"Host": "127.0.0.2:8000"}))

    assert asked("/health").read() == b'{"database": "up"}'
    with pytest.raises(urllib.error.HTTPError, match="400"):
        asked("/sign-in/")


def test_the_server_answers_with_over_1024_files_open(site):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as opened:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
        opened.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        taken = [os.open(os.devnull, os.O_RDONLY) for _ in range(1100)]
        for number in taken:
            opened.callback(os.close, number)
        # The server starts with every low number, as if a run’s calls held them.
        site.serve(pass_fds=range(3, max(taken) + 1))
    assert b"up" in urllib.request.urlopen(f"{site.url}/health").read()


def test_another_programs_celery_settings_stop_no_run(site):
    site.env["CELERY_BROKER_URL"] = site.env["CELERY_RESULT_BACKEND"] = f"redis://127.0.0.1:{free_port()}/0"
    site.serve("--demo")
    assert wait_for(lambda: '"labelled": 200' in site.run("report", "aml-demo", "--format", "json", exits=(4,)).stdout)


@pytest.mark.service
def test_redis_over_tls_is_used_only_with_a_trusted_certificate_for_its_name(site, monkeypatch):
    port, certificate, key = free_port(), site.home / "redis.pem", site.home / "redis.key"
    made = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run([*made.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    served = f"redis-server --bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    files = ["--tls-cert-file", certificate, "--tls-key-file", key]
    site.processes.append(subprocess.Popen([*served.split(), *files], cwd=site.home, stdout=subprocess.DEVNULL))
    wait_for(lambda: listens(port))

    def connects(host, options=""):
        with make_app(f"rediss://{host}:{port}/0{options}").connection_for_write() as connection:
            try:
                return connection.ensure_connection(max_retries=0).connected
            except OperationalError as fault:
                assert "certificate" in str(fault)
                return False

    named = f"?ssl_ca_certs={certificate}"
    assert [connects("localhost"), connects("localhost", named), connects("127.0.0.1", named)] == [False, True, False]
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert [connects("localhost"), connects("127.0.0.1")] == [True, False]


@pytest.fixture
def pooled_site(site):
    """Behind PgBouncer, in transaction mode."""
    direct, port = urlsplit(site.env["DATABASE_URL"]), free_port()
    account = f"user={direct.username}" + (f" password={direct.password}" if direct.password else "")
    settings = site.home / "pgbouncer.ini"
    settings.write_text(
        f"[databases]\n* = host={direct.hostname} port={direct.port or 5432} {account}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        # Taking turns over the connections, so that nothing which belongs to a session is found again by luck.
        "pool_mode = transaction\nmin_pool_size = 4\nserver_round_robin = 1\n"
        + ("user = nobody\n" if os.geteuid() == 0 else "")
    )
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "this test needs PgBouncer"
    site.processes.append(subprocess.Popen([program, "--quiet", settings]))
    wait_for(lambda: listens(port))
    site.env["DATABASE_URL"] = direct._replace(netloc=f"{direct.username}@127.0.0.1:{port}").geturl()
    return site


TEAM = """
from server.cli.site import open_site
open_site()
from labeling import projects
from tests import build
project = build.project("p", cases=40)
projects.set_overlap(project, 100, 2, "test")
print(*(build.client(build.member(project, f"person{n}")).session.session_key for n in range(6)))
"""


@pytest.mark.service
def test_two_web_processes_behind_pgbouncer_give_each_case_just_its_labels_and_end_together(pooled_site):
    site, token = pooled_site, "t" * 32
    sessions = site.python(TEAM).split()
    first = site.serve("--processes", 2)
    # While the first is paused, only the second can answer.
    first.send_signal(signal.SIGSTOP)
    assert Client(site.url).get("/health").json() == {"database": "up"}
    first.send_signal(signal.SIGCONT)

    def work(session):
        headers = {"Cookie": f"kappadesk_session={session}; csrftoken={token}", "X-CSRFToken": token}
        desk, labelled = Desk(Client(f"{site.url}/p/p/", headers), "pass"), []
        while case := desk.case:
            desk.label()
            labelled.append(case)
        return labelled

    with ThreadPoolExecutor(len(sessions)) as people:
        acknowledged = Counter(chain(*people.map(work, sessions)))
    first.kill()
    wait_for(lambda: not listens(site.port))
    with psycopg.connect(site.env["DATABASE_URL"]) as database:
        stored = database.execute(
            "SELECT key::text, count(*) FROM labeling_humanlabel JOIN labeling_case ON case_id = labeling_case.id "
            "WHERE blind AND superseded IS NULL GROUP BY key"
        )
        assert dict(stored.fetchall()) == acknowledged
    assert Counter(acknowledged.values()) == {2: 40}


@pytest.mark.service
def test_the_main_job_works_behind_pgbouncer_in_transaction_mode(pooled_site):
    site = pooled_site
    (site.home / "pairs.csv").write_text(PAIRS)
    (site.home / "more.csv").write_text("case_id,other_judge\nc1,b\n")
    together = [site.start("import", name, site.home / "pairs.csv") for name in ("first", "second")]
    assert [process.wait(120) for process in together] == [0, 0], [process.log.read_text() for process in together]
    assert "trustworthy" in site.run("report", "first").stdout
    site.run("freeze", "first", "--out", site.home / "frozen.json", exits=(0,))
    site.run("verify", site.home / "frozen.json")
    for _ in range(2):
        site.run("import", "first", site.home / "more.csv")
