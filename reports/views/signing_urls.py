from django.urls import path

from reports.views import holdout

urlpatterns = [
    path("holdout/", holdout.holdout, name="holdout"),
]
