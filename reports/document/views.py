from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header

from kappadesk.render.paper import FORMATS
from labeling import access
from labeling.models import Member, Role
from reports.document import outline


@access.requires(Role.AUDITOR)
def document(request: HttpRequest, member: Member, number: int) -> HttpResponse:
    stored, format = get_object_or_404(member.project.frozen_reports, number=number), request.GET.get("format", "html")
    if format not in FORMATS:
        raise Http404
    headers = {"Content-Disposition": str(content_disposition_header(True, stored.file_name(format)))}
    return HttpResponse(outline.write(stored, format), FORMATS[format][1], headers=headers)
