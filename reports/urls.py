from django.urls import URLPattern, URLResolver, include, path

urlpatterns: list[URLPattern | URLResolver] = [
    path("p/<str:slug>/", include("reports.views.casebook_urls")),
    path("p/<str:slug>/report/", include("reports.views.report_urls")),
    path("p/<str:slug>/sampling/", include("reports.views.sampling")),
    path("p/<str:slug>/", include("reports.views.signing_urls")),
]
