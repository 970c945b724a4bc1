from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from labeling.views import accounts

urlpatterns = [
    path("", accounts.account, name="projects"),
    path("p/<str:slug>/", accounts.account, name="project"),
    path("sign-in/", LoginView.as_view(template_name="accounts/sign_in.html"), name="sign_in"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("link/<str:token>/", accounts.follow_link, name="link"),
    path("account/", accounts.account, name="account"),
]
