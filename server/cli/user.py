import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from server.cli.site import open_project, open_site, site_url


@click.group(help=_("Let people in."))
def user() -> None:
    pass


@user.command(help=_("Give NAME a role in a project, and print a one-time link that signs them in."))
@click.argument("name")
@click.option("--project", "project_name", required=True)
@click.option("--role", required=True, type=click.Choice(["auditor", "annotator", "reviewer", "admin"]))
def add(name: str, project_name: str, role: str) -> None:

    project = open_project(project_name)
    from django.contrib.auth.models import User
    from django.core.exceptions import ValidationError

    from labeling import links, log, team
    from labeling.models import LinkPurpose, Role

    try:
        name = User._meta.get_field("username").clean(User.normalize_username(name), None)
    except ValidationError:
        sentence = _("A user name has up to 150 letters, digits and @ . + - _, and no spaces.")
        raise Refusal("bad_user_name", sentence) from None
    person = User.objects.filter(username__iexact=name).first() or User.objects.create_user(name)
    team.join(project, person, Role[role.upper()], log.COMMAND_LINE)
    sentence = _("{name} is now {role} in {project}. This link works once, within a day:")
    click.echo(sentence.format(name=person.username, role=Role[role.upper()].label, project=project.slug), err=True)
    click.echo(site_url() + links.issue(LinkPurpose.SIGN_IN, user=person, project=project))


@user.command(help=_("Print a one-time link that signs NAME in, even with passwords off or the provider down."))
@click.argument("name")
@click.option("--disconnect", is_flag=True, help=_("Also part the account from its single sign-on."))
def link(name: str, disconnect: bool) -> None:
    open_site()
    from django.contrib.auth.models import User

    from labeling import links, sign_on
    from labeling.models import LinkPurpose

    person = User.objects.filter(username__iexact=User.normalize_username(name)).first()
    if person is None:
        raise Refusal("no_such_user", _("Nobody is called {name}. `kappadesk user add` makes an account."), name=name)
    if disconnect:
        sign_on.disconnect(person)
    click.echo(_("This link signs {name} in once, within a day:").format(name=person.username), err=True)
    click.echo(site_url() + links.issue(LinkPurpose.SIGN_IN, user=person))
