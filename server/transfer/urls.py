from django.urls import path

from server.transfer.views import export, imports, upload
from server.transfer.views.upload import as_new_project, into_project

urlpatterns = [
    path("p/<str:slug>/upload/", into_project(upload.choose_files), name="upload"),
    path("p/<str:slug>/upload/<str:token>/", into_project(upload.check_files), name="upload_preview"),
    path("p/<str:slug>/imports/", imports.imports, name="imports"),
    path("p/<str:slug>/imports/<int:number>/undo/", imports.undo, name="undo_import"),
    path("p/<str:slug>/imports/<int:number>/confirm/", imports.confirm, name="confirm_undo"),
    path("p/<str:slug>/export/", export.export, name="export"),
    path("new/file/", as_new_project(upload.choose_files), name="project_from_file"),
    path("new/file/<str:token>/", as_new_project(upload.check_files), name="project_from_file_preview"),
]
