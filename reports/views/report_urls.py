from django.urls import path

from reports.views import cells, report

urlpatterns = [
    path("", report.report, name="report"),
    path("download/", report.download, name="report_download"),
    path("cases/", cells.cases, name="report_cases"),
]
