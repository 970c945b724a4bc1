"""Parsing in a child process. A few bytes of a workbook or of Parquet can describe a table that fills any memory."""

import contextlib
import marshal
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import IO, Any

from kappadesk.files import limits


class Unparsed(Exception):
    """The parser failed, or passed a limit."""


def parse(module: str, data: IO[bytes]) -> Iterator[Any]:
    """The parts that this module's parser makes of the file, as they come. It may raise Unparsed after any of them."""
    # The child reads the file itself, so all of it must be on the disk.
    given = data.fileno()
    data.flush()
    # -P keeps the working folder, which may be anyone's, off the child's import path.
    command = [sys.executable, "-P", "-m", module]
    with subprocess.Popen(command, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdout
        with contextlib.suppress(EOFError):
            while True:
                yield marshal.loads(marshal.load(child.stdout))
    if child.returncode:
        raise Unparsed


def serve(parser: Callable[[IO[bytes]], Iterator[Any]]) -> None:
    import resource

    most = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_CPU: limits.PARSER_SECONDS,
        resource.RLIMIT_AS: limits.PARSER_MEMORY,
    }
    for kind, limit in most.items():
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(kind, (limit, limit))
    sys.stdin.buffer.seek(0)
    size = 0
    for part in map(marshal.dumps, parser(sys.stdin.buffer)):
        if (size := size + len(part)) > limits.PARSER_MEMORY:
            raise Unparsed
        # As one string of bytes: from a pipe, each value in it would be read by a call of its own.
        marshal.dump(part, sys.stdout.buffer)
