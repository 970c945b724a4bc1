"""The launcher of the `kappadesk` command: the only code that puts the site’s packages on the path."""

import gc
import os
import sys

from kappadesk.location import SITE


def main() -> None:
    # First on the path, so that a `reports` or `server` package of the user’s own cannot take their place.
    sys.path.insert(0, str(SITE))
    # Python 3.11 looks for garbage every 700 new objects, which costs a start or a large report a tenth of its time.
    gc.set_threshold(50_000)
    from server import cli

    try:
        cli.main(prog_name="kappadesk")
    except SystemExit as ending:
        # Without Django no database is open and no thread is at work, so freeing each object would only take time.
        if "django" not in sys.modules and isinstance(ending.code, int):
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(ending.code)
        raise


if __name__ == "__main__":
    main()
