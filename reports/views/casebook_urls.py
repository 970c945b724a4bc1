from django.urls import path

from reports.views import annotators, casebook, overview

urlpatterns = [
    path("", overview.overview, name="project"),
    path("cases/", casebook.cases, name="cases"),
    path("cases/<int:key>/", casebook.case, name="case"),
    path("annotators/", annotators.annotators, name="annotators"),
]
