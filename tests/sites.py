"""A real installation in a folder of its own, driven through the `kappadesk` command."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import psycopg


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the wait ran out"
        time.sleep(0.05)
    return value


class Site:
    """On SQLite, or on a PostgreSQL database of its own when the suite runs with DATABASE_URL.

    Its database is empty, or a copy of that of the site `like`. Its worker is the embedded one unless the test puts a
    REDIS_URL into `env`.
    """

    def __init__(self, home, like=None):
        self.home, self.processes, self.port = home, [], free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {name: value for name, value in os.environ.items() if name != "REDIS_URL"}
        self.env |= {"KAPPADESK_HOME": str(home), "DJANGO_SETTINGS_MODULE": "server.settings"}
        self.database = None
        if server := os.environ.get("DATABASE_URL"):
            self.database = f"kappadesk_site_{uuid.uuid4().hex}"
            self._administer(f"CREATE DATABASE {self.database} TEMPLATE {like.database if like else 'template1'}")
            self.env["DATABASE_URL"] = urlsplit(server)._replace(path=f"/{self.database}").geturl()
        elif like:
            for file in like.home.glob("kappadesk.sqlite3*"):
                shutil.copy(file, home)

    def run(self, *words, exits=(0,)):
        command = [sys.executable, "-m", "kappadesk", *map(str, words)]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=180)
        assert done.returncode in exits, done.stderr
        return done

    def python(self, script, exits=0):
        """What this script prints, run in the checkout with the site's environment."""
        root = Path(__file__).parents[1]
        done = subprocess.run([sys.executable, "-c", script], env=self.env, cwd=root, capture_output=True, text=True)
        assert done.returncode == exits, done.stderr
        return done.stdout

    def start_redis(self):
        """A Redis of the site's own, on the same port each time."""
        port = urlsplit(self.env.setdefault("REDIS_URL", f"redis://127.0.0.1:{free_port()}/0")).port
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        self.processes.append(subprocess.Popen(command, cwd=self.home, stdout=subprocess.DEVNULL))
        return self.processes[-1]

    def start(self, *words, **how):
        """A command left running; its output goes to the file at `process.log`."""
        log = self.home / f"process-{len(self.processes)}.log"
        with log.open("w") as output:
            command = [sys.executable, "-m", "kappadesk", *map(str, words)]
            process = subprocess.Popen(command, env=self.env, stdout=output, stderr=subprocess.STDOUT, **how)
        process.log = log
        self.processes.append(process)
        return process

    def serve(self, *words, **how):
        server = self.start("serve", "--port", self.port, *words, **how)

        def answers():
            assert server.poll() is None, server.log.read_text()
            try:
                return urllib.request.urlopen(f"{self.url}/sign-in/").status == 200
            except OSError:
                return False

        wait_for(answers)
        return server

    def sign_in_link(self, name, project, role):
        printed = self.run("user", "add", name, "--project", project, "--role", role).stdout.split()[-1]
        return self.url + urlsplit(printed).path

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        if self.database:
            self._administer(f"DROP DATABASE {self.database} WITH (FORCE)")

    @staticmethod
    def _administer(statement):
        with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as connection:
            connection.execute(statement)
