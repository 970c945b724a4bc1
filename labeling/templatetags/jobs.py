from typing import Any

from django import template

from labeling.models import Job, JobState

register = template.Library()


@register.simple_tag(takes_context=True)
def open_jobs(context: Any) -> list[Job]:
    """The reader's jobs that are running or whose outcome they have not seen: in this project, or else in any."""
    user, project, shown = context.get("user"), context.get("project"), context.get("job")
    if not (user and user.is_authenticated):
        return []
    own = Job.objects.filter(user=user, seen=False).exclude(state=JobState.CANCELLED).order_by("pk")
    return [job for job in (own.filter(project=project.pk) if project else own) if job != shown]
