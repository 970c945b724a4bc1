import signal
import sys
import time

import click

from kappadesk.cli.site import open_site


@click.command()
def worker() -> None:
    """Run judges for a site in team mode. Start as many as you like."""
    open_site()
    from django.conf import settings

    from calibration.providers import PROVIDERS
    from kappadesk.worker import Worker

    ready = ", ".join(name for name, provider in PROVIDERS.items() if not provider.lacks)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with Worker(settings.REDIS_URL) as running:
        click.echo(f"The worker is running. It can call: {ready}.", err=True)
        try:
            while running.alive:
                time.sleep(1)
        except KeyboardInterrupt:
            return
    raise click.ClickException("The worker stopped on a fault, shown above. Start it again.")
