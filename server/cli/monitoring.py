"""`kappadesk trend` and `kappadesk monitor`."""

import json

import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line
from kappadesk.domain.wording import titled
from server.cli.site import open_project

_criterion = click.option("--criterion", "criterion_name", metavar="NAME", help=_("Needed if there are several."))
_format = click.option("--format", type=click.Choice(["text", "json"]), default="text", show_default=True)


@click.command(
    help=_("Show a judge's corrected rates and agreement by batch or by tag, or compare two values of a tag."),
    epilog=_("Exits 4 when a comparison is unconfirmed, else 0."),
)
@click.argument("project_name", metavar="PROJECT")
@_criterion
@click.option("--judge", metavar="NAME", help=_("By default, the one that is nearest to trustworthy."))
@click.option("--label", metavar="LABEL", help=_("The label whose share is shown or compared."))
@click.option("--by", metavar="TAG", help=_("A row for each value of this tag, in place of each batch."))
@click.option("--value", metavar="VALUE", help=_("Only the cases with this value of the tag, by batch."))
@click.option("--compare", nargs=2, metavar="A B", help=_("The corrected difference from one value to another."))
@_format
def trend(
    project_name: str,
    criterion_name: str | None,
    judge: str | None,
    label: str | None,
    by: str | None,
    value: str | None,
    compare: tuple[str, str] | None,
    format: str,
) -> None:
    if compare and (by is None or value is not None):
        raise Refusal("compare_needs_tag", _("With --compare, name the tag by --by, and leave out --value."))
    project = open_project(project_name)
    from kappadesk.analysis.report import as_json
    from kappadesk.render import text
    from kappadesk.render import trend as layout
    from labeling import criteria
    from reports.monitoring.trends import follow

    criterion = criteria.named(project, criterion_name)
    followed = follow(criterion, judge)
    if compare and by is not None:
        compared = followed.contrast(by, *compare, label)
        data, blocks, code = (
            as_json(compared),
            layout.contrast_blocks(compared),
            4 * (compared.conclusion == "unconfirmed"),
        )
    else:
        found = followed.trend(by, value)
        data, blocks, code = as_json(found), layout.blocks(found, followed.label(label)), 0
    click.echo(json.dumps(data, indent=1) if format == "json" else text.of_blocks(blocks))
    raise SystemExit(code)


@click.command(help=_("Show or change how a project is watched as cases arrive."))
@click.argument("project_name", metavar="PROJECT")
@_criterion
@click.option("--batch-days", type=int, metavar="DAYS", help=_("How long a batch stays open to new cases."))
@click.option("--spot-checks/--no-spot-checks", default=None, help=_("Whether an overdue batch gates the verdict."))
@click.option("--restart", metavar="JUDGE", help=_("Its alarm’s cause is gone: certify it on new cases alone."))
@click.option("--reason", default="", help=_("Why it restarts, or spot checks go off while a batch is overdue."))
@click.option("--run", type=(str, float), metavar="JUDGE DOLLARS", help=_("Run it on new cases, under a monthly cap."))
@click.option("--no-run", metavar="JUDGE", help=_("Stop running it by itself."))
@click.option("--test-webhook", is_flag=True, help=_("Send a test message to KAPPADESK_WEBHOOK_URL."))
@_format
def monitor(
    project_name: str,
    criterion_name: str | None,
    batch_days: int | None,
    spot_checks: bool | None,
    restart: str | None,
    reason: str,
    run: tuple[str, float] | None,
    no_run: str | None,
    test_webhook: bool,
    format: str,
) -> None:
    project = open_project(project_name)
    from labeling import criteria, log
    from reports.monitoring import options, webhook

    caps: dict[str, float | None] = dict([run] if run else []) | ({no_run: None} if no_run else {})
    named = criterion_name or caps or restart or spot_checks is not None
    shown = [criteria.named(project, criterion_name)] if named else project.asked
    options.change(
        shown[0],
        log.COMMAND_LINE,
        batch_days=batch_days,
        spot_checks=spot_checks,
        restart=restart,
        reason=reason,
        caps=caps,
    )
    if restart:
        click.echo(_("Certification starts again with the batches that nobody has labelled yet."), err=True)
    if test_webhook:
        webhook.send_test()
        click.echo(_("The webhook took the test message."), err=True)
    found = {criterion.name: options.current(criterion) for criterion in shown}
    if format == "json":
        click.echo(json.dumps({"criteria": found} if len(found) > 1 else found[shown[0].name], indent=1))
        return
    for name, own in found.items():
        for line in options.in_words(own):
            click.echo(one_line(titled(name, line) if len(found) > 1 else line))
