"""The database's own full-text index: FTS5 on SQLite, GIN on PostgreSQL. Neither needs an extension.

Both find whole words, but people search for any part of one, and Chinese has no spaces. So they are given pieces: from
each place in a word, the next six letters or digits, or the next two characters of a script such as Chinese. A text
can only be where all its pieces are.
"""

import re
import zlib
from collections.abc import Collection
from typing import Any

from django.db import connection, transaction

from reports.models import SearchBlock

TABLE = "search_pieces"
# Before SQLite 3.43, FTS5 forgets a text only when it is given that text again. This table keeps its words for that.
_WORDS = "search_words"
_PIECE = re.compile(r"(?=([0-9a-z\x80-\u07ff]{3,6}|[\u0800-\ud7ff\ue000-\U0010ffff]{1,2}))")
# PostgreSQL holds up to 1 MiB of them for one text.
_MOST_STORED = 80_000
_MOST_SOUGHT = 24


def create_tables() -> None:
    if TABLE in connection.introspection.table_names():
        return
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"CREATE TABLE IF NOT EXISTS {TABLE} (block bigint PRIMARY KEY, pieces tsvector NOT NULL)")
            cursor.execute(f"CREATE INDEX IF NOT EXISTS {TABLE}_index ON {TABLE} USING gin (pieces)")
        else:
            cursor.execute(f"CREATE TABLE IF NOT EXISTS {_WORDS} (block integer PRIMARY KEY, words blob NOT NULL)")
            options = "content='', detail=none, columnsize=0, tokenize=ascii"
            cursor.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS {TABLE} USING fts5(pieces, {options})")


def store(block: int, caseless: str) -> bool:
    """Index the text of a block that has none, unless it is too large."""
    words = " ".join(set(caseless.split()))
    pieces = _of(words)
    if len(pieces) > _MOST_STORED:
        return False
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            vector = "array_to_tsvector(string_to_array(%s, ' '))"
            cursor.execute(f"INSERT INTO {TABLE} VALUES (%s, {vector})", [block, " ".join(pieces)])
        else:
            packed = zlib.compress(words.encode(errors="replace"), 1)
            cursor.execute(f"INSERT INTO {_WORDS} VALUES (%s, %s)", [block, packed])
            cursor.execute(f"INSERT INTO {TABLE} (rowid, pieces) VALUES (%s, %s)", [block, " ".join(pieces)])
    return True


def forget(block: int) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"DELETE FROM {TABLE} WHERE block = %s", [block])
        elif row := cursor.execute(f"SELECT words FROM {_WORDS} WHERE block = %s", [block]).fetchone():
            pieces = " ".join(_of(zlib.decompress(row[0]).decode()))
            cursor.execute(f"INSERT INTO {TABLE} ({TABLE}, rowid, pieces) VALUES ('delete', %s, %s)", [block, pieces])
            cursor.execute(f"DELETE FROM {_WORDS} WHERE block = %s", [block])


def blocks_with(project: int, caseless: str, most: int) -> list[tuple[int, int]] | None:
    """The first and last case of each block that may hold this text.

    None if there are over `most`, or the text has no piece.
    """
    sought = _sought(caseless)
    if not sought:
        return None
    select = f'SELECT "first", "last" FROM found CROSS JOIN {SearchBlock._meta.db_table} WHERE id = block'
    select += " AND project = %s LIMIT %s"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            query = " & ".join(f"'{piece}'{':*' * unfinished}" for piece, unfinished in sought)
            found = f"WITH found AS MATERIALIZED (SELECT block FROM {TABLE} WHERE pieces @@ %s::tsquery)"
            with transaction.atomic():
                # The planner does not know that the pieces are stored apart, and would read them all.
                cursor.execute("SET LOCAL enable_seqscan = off")
                cursor.execute(f"{found} {select}", [query, project, most + 1])
                blocks: list[Any] = cursor.fetchall()
        else:
            query = " ".join(f'"{piece}"{"*" * unfinished}' for piece, unfinished in sought)
            found = f"WITH found AS (SELECT rowid AS block FROM {TABLE} WHERE {TABLE} MATCH %s)"
            blocks = cursor.execute(f"{found} {select}", [query, project, most + 1]).fetchall()
    return blocks if len(blocks) <= most else None


def _of(words: str) -> Collection[str]:
    return set(_PIECE.findall(words))


def _sought(caseless: str) -> list[tuple[str, bool]]:
    """The pieces to look for, each with whether it may go on: the text's last word may be the start of a longer one."""
    longest: dict[int, str] = {}
    words = " ".join(caseless.split())
    for match in _PIECE.finditer(words):
        longest.setdefault(match.end(1), match[1])
    sought = [(piece, end == len(words)) for end, piece in longest.items()]
    # Those of a long text are taken from all along it.
    return sought[:: len(sought) // _MOST_SOUGHT + 1]
