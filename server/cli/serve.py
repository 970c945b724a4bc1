import signal
import socket
import sys
from contextlib import nullcontext

import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from server.cli.site import open_site, site_url


@click.command(help=_("Serve the site. Without REDIS_URL, the worker that runs judges is inside."))
@click.option("--demo", is_flag=True, help=_("Add the demo projects, unless they are there."))
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option(
    "--processes",
    default=1,
    show_default=True,
    type=click.IntRange(1, 64),
    envvar="KAPPADESK_PROCESSES",
    help=_("How many processes answer requests. More than one needs PostgreSQL."),
)
@click.option("--socket", "inherited", type=int, multiple=True, hidden=True)
def serve(demo: bool, host: str, port: int, processes: int, inherited: tuple[int, ...]) -> None:
    open_site()
    from django.conf import settings
    from django.db import connection

    from labeling import links
    from server import web, web_processes
    from server.worker import Worker

    shown_host = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS.append(shown_host)
    # A label gives up the interpreter at every query, and by default waits 5 ms each time for a report to give it back.
    sys.setswitchinterval(0.0005)
    if inherited:
        web_processes.follow(web.listen([socket.socket(fileno=number) for number in inherited]))
        return
    if processes > 1 and connection.vendor == "sqlite":
        raise Refusal("needs_postgresql", _("Several processes need PostgreSQL. Set DATABASE_URL, or use one process."))
    try:
        sockets = web.bind(host, port)
    except (OSError, ValueError) as fault:
        sentence = _("Cannot listen on {host}, port {port}: {fault}. Choose another with --host or --port.")
        raise Refusal("cannot_listen", sentence, host=host, port=port, fault=fault) from None

    server = web.listen(sockets)
    if demo:
        from server.demo import install

        install()
    url = site_url(serving_at=f"http://{shown_host}:{port}")
    click.echo(_("Kappadesk is serving at {url} (stop it with Ctrl+C).").format(url=f"{url}/"))
    if path := links.first_admin():
        click.echo(_("Open this one-time link to become its admin:"))
        click.echo(url + path)
    signal.signal(signal.SIGTERM, lambda *signalled: sys.exit(0))
    with nullcontext() if settings.REDIS_URL else Worker(), web_processes.started(processes - 1, host, sockets):
        server.run()
