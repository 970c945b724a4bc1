from django.urls import URLPattern, URLResolver, include, path

from calibration.views import judges, runs

of_version = [
    path("", judges.version, name="version"),
    path("use/", judges.use, name="use_version"),
    path("run/", runs.prepare, name="prepare_run"),
    path("smoke-test/", runs.smoke_test, name="smoke_test"),
    path("listing/", runs.listing, name="model_listing"),
]
of_run = [
    path("", runs.run, name="run"),
    path("progress/", runs.progress, name="run_progress"),
    *(path(f"{action}/", runs.act, {"action": action}, f"{action}_run") for action in ("cancel", "resume", "retry")),
]
in_project: list[URLPattern | URLResolver] = [
    path("judges/new/", judges.add, name="add_judge"),
    path("judges/<int:judge_pk>/", judges.judge, name="judge"),
    path("judges/<int:judge_pk>/rename/", judges.rename, name="rename_judge"),
    path("judges/<int:judge_pk>/retire/", judges.retire, {"retired": True}, "retire_judge"),
    path("judges/<int:judge_pk>/restore/", judges.retire, {"retired": False}, "restore_judge"),
    path("judges/<int:judge_pk>/versions/new/", judges.new_version, name="new_version"),
    path("judges/<int:judge_pk>/versions/<int:number>/", include(of_version)),
    path("runs/<int:run_pk>/", include(of_run)),
]

urlpatterns = [path("p/<str:slug>/", include(in_project))]
