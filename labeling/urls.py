from django.contrib.auth.views import LogoutView
from django.urls import include, path

from labeling.views import (
    accounts,
    adjudication,
    criteria,
    desk,
    jobs,
    people,
    projects,
    rubric,
    settings,
    sign_on,
    tokens,
)

in_project = [
    path("label/", desk.label, name="label"),
    path("label/undo/", desk.undo, name="undo"),
    path("label/mine/", desk.my_labels, name="my_labels"),
    path("label/<int:key>/", desk.change, name="change_label"),
    path("adjudicate/", adjudication.start, name="adjudicate"),
    path("adjudicate/mine/", adjudication.my_rulings, name="my_rulings"),
    path("adjudicate/<int:key>/", adjudication.ruling, name="ruling"),
    path("rubric/", rubric.read, name="rubric"),
    path("rubric/edit/", rubric.edit, name="edit_rubric"),
    path("settings/", settings.general, name="settings"),
    path("settings/criteria/", criteria.index, name="criteria"),
    path("settings/criteria/new/", criteria.add, name="new_criterion"),
    path("settings/criteria/<int:number>/", criteria.edit, name="edit_criterion"),
    path("settings/people/", people.people, name="people"),
    path("settings/people/<int:member_pk>/remove/", people.remove, name="remove_member"),
    path("settings/tokens/", tokens.index, name="tokens"),
    path("settings/tokens/<int:token>/revoke/", tokens.revoke, name="revoke_token"),
    path("log/", settings.log, name="log"),
    path("jobs/", jobs.index, name="jobs"),
    path("jobs/<int:job_pk>/file/", jobs.file, name="job_file"),
]

urlpatterns = [
    path("p/<str:slug>/", include(in_project)),
    path("", projects.index, name="projects"),
    path("new/", projects.create, name="new_project"),
    path("sign-in/", accounts.SignIn.as_view(), name="sign_in"),
    path("sign-on/", sign_on.start, name="sign_on"),
    path("sign-on/done/", sign_on.finish, name="signed_on"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("link/<str:token>/", accounts.follow_link, name="link"),
    path("language/", accounts.choose_language, name="language"),
    path("account/", accounts.account, name="account"),
    path("jobs/<int:job_pk>/", jobs.page, name="job"),
    path("jobs/<int:job_pk>/cancel/", jobs.cancel, name="cancel_job"),
]
