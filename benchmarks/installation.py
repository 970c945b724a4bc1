"""A scratch installation of Kappadesk, and a person at its labelling page."""

import re
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from benchmarks import data
from benchmarks.client import Answer, Client
from tests.sites import Site


class Installation(Site):
    """On SQLite or, given a server's URL, on a PostgreSQL database that `close` drops. DATABASE_URL must be unset."""

    def __init__(self, home: Path, postgres: str | None) -> None:
        home.mkdir()
        super().__init__(home)
        self.name, self._postgres = "PostgreSQL" if postgres else "SQLite", postgres or ""
        if postgres:
            self.database = f"kappadesk_benchmark_{self.port}"
            self._administer(f"CREATE DATABASE {self.database}")
            self.env["DATABASE_URL"] = urlsplit(postgres)._replace(path=f"/{self.database}").geturl()

    def _administer(self, statement: str) -> None:  # type: ignore[override]
        with psycopg.connect(self._postgres, autocommit=True) as connection:
            connection.execute(statement)

    def load(self, project: str, *files: Path) -> None:
        self.run("import", project, *files, "--scale", ",".join(data.SCALE))

    def person(self, name: str, project: str, role: str) -> Client:
        """Signed in, with paths relative to the project."""
        client = Client(f"{self.url}/p/{project}/")
        client.get(self.sign_in_link(name, project, role))
        return client


class Desk:
    """`case` is the one on screen, or None when none is left."""

    def __init__(self, client: Client, answer: str = data.SCALE[0]) -> None:
        self._client, self._answer = client, answer
        # An import of human labels may bring the one that the case on screen wants.
        self.must_count = True
        self._show(client.get("label/"))

    def label(self) -> None:
        answer = self._client.post("label/", {"case": self.case, **self._answers}, htmx=True)
        if b'id="saved"' not in answer.body or (self.must_count and b'role="alert"' in answer.body):
            raise RuntimeError("the label was not saved as one that counts")
        self._show(answer)

    def _show(self, page: Answer) -> None:
        self.case = page.found(r'name="case" value="(\d+)')[-1] if b'name="label' in page.body else None
        self._answers = dict.fromkeys(re.findall(r'name="(label\d*)"', page.body.decode()), self._answer)
