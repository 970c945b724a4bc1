from django.urls import include, path

from kappadesk.api import operations, reference
from kappadesk.health import health

urlpatterns = [
    path("api/v1/", operations.urls()),
    path("api/docs/", reference.page, name="api_reference"),
    path("health", health),
    path("", include("labeling.urls")),
    path("", include("calibration.urls")),
    path("", include("reports.urls")),
    path("", include("kappadesk.transfer.urls")),
]

handler400 = "kappadesk.failures.bad_request"
handler403 = "kappadesk.failures.forbidden"
handler404 = "kappadesk.failures.not_found"
handler500 = "kappadesk.failures.server_fault"
