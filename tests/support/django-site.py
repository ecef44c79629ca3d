"""Django's own admin, with its sites and redirects, on a free port of loopback.

Takes a folder for the database, a user name and a password. PROBE, if set, is HTML that each page
ends with. Prints the port, and answers /saved with the redirects as JSON.
"""

import os
import sys

import django
from django.conf import settings

folder, user, password = sys.argv[1:]
APPS = ["admin", "auth", "contenttypes", "sessions", "messages", "staticfiles", "sites", "redirects"]
settings.configure(
    DEBUG=True,
    SECRET_KEY="test",
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    SITE_ID=1,
    INSTALLED_APPS=[f"django.contrib.{app}" for app in APPS],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{folder}/site.db"}},
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    MIDDLEWARE=[
        f"{__name__}.add_probe",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                ]
            },
        }
    ],
)
django.setup()

from django.contrib import admin
from django.contrib.auth.models import User
from django.contrib.redirects.models import Redirect
from django.contrib.sites.models import Site
from django.contrib.staticfiles.handlers import StaticFilesHandler
from django.core.management import call_command
from django.core.servers.basehttp import run
from django.core.wsgi import get_wsgi_application
from django.http import JsonResponse
from django.urls import path


def add_probe(answer):
    def middleware(request):
        response = answer(request)
        probe = os.environ.get("PROBE", "").encode()
        response.content = response.content.replace(b"</body>", probe + b"</body>")
        return response

    return middleware


def saved(_):
    rows = Redirect.objects.order_by("id").values_list("site__domain", "old_path", "new_path")
    return JsonResponse(list(rows), safe=False)


urlpatterns = [path("admin/", admin.site.urls), path("saved", saved)]

call_command("migrate", verbosity=0)
User.objects.create_superuser(user, password=password)
for domain in ["shop.example", "blog.example"]:
    Site.objects.create(domain=domain, name=domain)
application = StaticFilesHandler(get_wsgi_application())
run("127.0.0.1", 0, application, threading=True, on_bind=lambda port: print(port, flush=True))
