"""The choice that a computer without the face models is given: download them, or use the built-in ones."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from doorface_trainer.console.pages.common import console, done
from doorface_trainer.console.work.jobs import Job
from doorface_trainer.networks.profile_models import BUILT_IN_PROFILES, profile_models
from doorface_trainer.site.building import site_models, site_profile
from doorface_trainer.site.settings import DEFAULT_PROFILE, create_site

_KEY = ("download",)

pages = Blueprint("models", __name__, url_prefix="/models")


@pages.app_template_global()
def model_download() -> Job[None] | None:
    return console().jobs.get(*_KEY)


@pages.post("/download")
def download() -> ResponseReturnValue:
    state = console()

    def work(_progress: object) -> None:
        if site_profile(state.site) in BUILT_IN_PROFILES:
            profile_models(DEFAULT_PROFILE, None)
            create_site(state.site.folder, profile=DEFAULT_PROFILE)
        site_models(state.site)
        state.faces.enrolment.retry()
        state.faces.visitors.retry()
        state.rollout.forget_plan()

    state.jobs.start(_KEY, "Downloading the face models", work)
    return done()


@pages.post("/built-in")
def use_built_in() -> ResponseReturnValue:
    create_site(console().site.folder, profile="classic")
    return done("Using the built-in models.")
