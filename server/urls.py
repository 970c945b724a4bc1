from django.urls import include, path

from server.api import reference, routes

urlpatterns = [
    path("api/v1/", routes.urls()),
    path("api/docs/", reference.page, name="api_reference"),
    path("", include("labeling.urls")),
    path("", include("calibration.urls")),
    path("", include("reports.urls")),
    path("", include("server.transfer.urls")),
]

handler400 = "server.failures.bad_request"
handler403 = "server.failures.forbidden"
handler404 = "server.failures.not_found"
handler500 = "server.failures.server_fault"
