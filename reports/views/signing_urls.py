from django.urls import path

from reports.views import frozen, holdout, improve, probes, sign_off

urlpatterns = [
    path("holdout/", holdout.holdout, name="holdout"),
    path("judges/<int:judge_pk>/improve/", improve.improve, name="improve"),
    path("judges/<int:judge_pk>/improve/run/", improve.run, name="run_labelled"),
    path("judges/<int:judge_pk>/probes/", probes.probes, name="probes"),
    path("frozen/", sign_off.index, name="frozen"),
    path("frozen/new/", sign_off.freeze, name="freeze"),
    path("frozen/schedule/", sign_off.schedule, name="schedule"),
    path("frozen/<int:number>/", frozen.report, name="frozen_report"),
    path("frozen/<int:number>/sign/", frozen.sign, name="sign"),
    path("frozen/<int:number>/download/", frozen.download, name="frozen_download"),
    path("frozen/<int:number>/printable/", frozen.printable, name="frozen_printable"),
    path("frozen/<int:number>/recheck/<int:judge_pk>/", sign_off.recheck, name="recheck"),
]
