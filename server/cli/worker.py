import signal
import sys
import time
from contextlib import suppress

import click

from kappadesk.domain.messages import gettext as _
from server import home
from server.cli.site import open_site

# The worker touches a file this often, for a container's health check.
PULSE_SECONDS = 2


@click.command(help=_("Run judges and jobs for a site in team mode. Start as many as you like."))
@click.option("--check", is_flag=True, help=_("Only say whether a worker with this KAPPADESK_HOME is running."))
def worker(check: bool) -> None:

    pulse = home.folder() / "worker-pulse"
    if check:
        if not pulse.exists() or time.time() - pulse.stat().st_mtime > 10 * PULSE_SECONDS:
            raise click.ClickException(_("No worker is running here."))
        click.echo(_("A worker is running here."))
        return
    open_site()
    from django.conf import settings

    from calibration.providers import PROVIDERS
    from server.worker import Worker

    ready = ", ".join(name for name, provider in PROVIDERS.items() if not provider.lacks)
    signal.signal(signal.SIGTERM, lambda *signalled: sys.exit(0))
    with Worker(settings.REDIS_URL) as running:
        click.echo(_("The worker is running. It can call: {providers}.").format(providers=ready), err=True)
        try:
            while running.alive:
                with suppress(OSError):
                    pulse.touch()
                time.sleep(PULSE_SECONDS)
        except KeyboardInterrupt:
            return
    raise click.ClickException(_("The worker stopped on a fault, shown above. Start it again."))
