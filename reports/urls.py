from django.urls import include, path

from reports.cases.views import annotators, cases, cells
from reports.confident import views as confident
from reports.document import views as document
from reports.judges import views as judges
from reports.monitoring.views import settings, trend
from reports.sampling import views as sampling
from reports.signoff.views import frozen, sign_off
from reports.suggesting import views as suggesting
from reports.tuning.views import holdout, improve, probes, version_verdict
from reports.verdicts.views import count, home, report

in_project = [
    path("", home.home, name="project"),
    path("next/", home.next_step, name="next_step"),
    path("summary/", home.summary, name="project_summary"),
    path("cases/", cases.cases, name="cases"),
    path("cases/<int:key>/", cases.case, name="case"),
    path("annotators/", annotators.annotators, name="annotators"),
    path("annotators/set-aside/", annotators.set_aside, name="set_aside"),
    path("count/", count.count, name="count"),
    path("report/", report.report, name="report"),
    path("report/download/", report.download, name="report_download"),
    path("report/labels/", report.ask_for_labels, name="ask_for_labels"),
    path("report/cases/", cells.cases, name="report_cases"),
    path("report/trend/", trend.trend, name="trend"),
    path("report/trend/labels/", trend.ask_for_labels, name="trend_labels"),
    path("settings/monitoring/", settings.monitoring, name="monitoring"),
    path("sampling/", sampling.sampling, name="sampling"),
    path("sampling/offer/", sampling.offer, name="sampling_offer"),
    path("sampling/on/", sampling.turn_on, name="sampling_on"),
    path("sampling/off/", sampling.turn_off, name="sampling_off"),
    path("holdout/", holdout.confirm, name="holdout"),
    path("judges/", judges.index, name="judges"),
    path("judges/<int:judge_pk>/versions/<int:number>/models/", judges.models, name="other_models"),
    path("judges/<int:judge_pk>/versions/<int:number>/download/", judges.download, name="download_version"),
    path("judges/<int:judge_pk>/improve/", improve.improve, name="improve"),
    path("judges/<int:judge_pk>/improve/run/", improve.run, name="run_labelled"),
    path("judges/<int:judge_pk>/suggest/", suggesting.suggest, name="suggest"),
    path("judges/<int:judge_pk>/suggestions/<int:number>/", suggesting.suggestion, name="suggestion"),
    path("judges/<int:judge_pk>/probes/", probes.probes, name="probes"),
    path("judges/<int:judge_pk>/versions/<int:number>/verdict/", version_verdict.verdict, name="version_verdict"),
    path("frozen/", sign_off.index, name="frozen"),
    path("frozen/final/", confident.page, name="final"),
    path("frozen/final/change/", confident.act, name="final_act"),
    path("frozen/new/", sign_off.freeze, name="freeze"),
    path("frozen/schedule/", sign_off.schedule, name="schedule"),
    path("frozen/<int:number>/", frozen.report, name="frozen_report"),
    path("frozen/<int:number>/sign/", frozen.sign, name="sign"),
    path("frozen/<int:number>/download/", frozen.download, name="frozen_download"),
    path("frozen/<int:number>/document/", document.document, name="frozen_document"),
    path("frozen/<int:number>/recheck/<int:judge_pk>/", sign_off.recheck, name="recheck"),
]

urlpatterns = [path("p/<str:slug>/", include(in_project))]
