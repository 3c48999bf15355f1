"""Puts the console's Flask application together."""

import secrets
from datetime import timedelta

import jinja2
from flask import Flask, Response, g, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from doorface.errors import DoorfaceError
from doorface_trainer.console import words
from doorface_trainer.console.access import Access
from doorface_trainer.console.guard import Guard
from doorface_trainer.console.pages import (
    cameras,
    changes,
    door,
    doors,
    hub,
    learned,
    models,
    people,
    person,
    review,
    visits,
)
from doorface_trainer.console.pages.common import page
from doorface_trainer.console.state import Console
from doorface_trainer.console.time_zone import adopt_time_zone
from doorface_trainer.console.work.models import ModelsMissing

MAX_FORM_BYTES = 1_000_000
NEWS_WAIT_S = 2.0
_REFUSALS = {
    404: "There is nothing at this address. It may have been removed or renamed.",
    413: "That is more than the console accepts at once.",
    500: "Something went wrong in the console. Its terminal has the details.",
}


def create_app(console: Console, access: Access) -> Flask:
    # The scripts' address is new at each start, so that browsers may keep them.
    app = Flask(__package__, static_url_path=f"/static/{secrets.token_hex(4)}")
    app.config["SEND_FILE_MAX_AGE_DEFAULT"] = timedelta(days=7)
    app.config["MAX_CONTENT_LENGTH"] = MAX_FORM_BYTES
    app.extensions["console"] = console
    app.jinja_options = {"undefined": jinja2.StrictUndefined, "lstrip_blocks": True}
    app.jinja_env.filters.update(words.FILTERS, sentence=lambda text: words.sentence(text, console.site.folder))
    app.jinja_env.tests["missing_models"] = lambda error: isinstance(error, ModelsMissing)
    Guard(app, access)
    for module in (visits, review, people, person, learned, doors, door, cameras, hub, changes, models):
        app.register_blueprint(module.pages)

    @app.before_request
    def note_watching() -> None:
        if g.get("is_admitted"):
            console.monitor.note_watching()
            g.news_count = console.news_count

    @app.get("/news")
    def news() -> ResponseReturnValue:
        """An open page waits here, and fetches itself again when this is answered."""
        console.await_news(request.args.get("after", -1, int), NEWS_WAIT_S)
        return {}

    @app.after_request
    def note_action(response: Response) -> Response:
        if request.method == "POST" and g.get("is_admitted"):
            adopt_time_zone(console.site, request.headers.get("X-Time-Zone"))
            console.note_news()
        response.headers["X-News"] = g.get("news_count", -1)
        return response

    @app.errorhandler(DoorfaceError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> ResponseReturnValue:
        return _answer(words.sentence(error, console.site.folder), 400)

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> ResponseReturnValue:
        return _answer(_REFUSALS.get(error.code or 500, error.description), error.code or 500)

    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)
    return app


def _answer(problem: str | None, status: int) -> ResponseReturnValue:
    """Answers with an error. Someone who is not signed in gets a page without anything from the site."""
    if request.method == "POST":
        return {"error": problem}, status
    if g.get("is_admitted"):
        return page("problem.html", problem=problem), status
    return render_template("refused.html", problem=problem), status
