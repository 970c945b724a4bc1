from django.urls import include, path

from kappadesk.health import health

urlpatterns = [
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
