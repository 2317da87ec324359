"""The FastAPI application. A new group of routes is a module with a `router`, and an entry in ROUTERS."""

from importlib.metadata import version

from fastapi import FastAPI

from workers.gateway import console, events, intents, language, lessons, operations, proposals, versions
from workers.gateway.access import Keyring
from workers.gateway.context import Context
from workers.gateway.guard import Guard
from workers.gateway.problems import answer_errors, documented

ROUTERS = tuple(one.router for one in (intents, events, language, proposals, versions, lessons, operations, console))


def create_app(context: Context, keyring: Keyring) -> FastAPI:
    app = FastAPI(
        title="eni-translator",
        version=version("eni-translator"),
        summary="Network intents in English to checked policies and code.",
        # Their pages load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses=documented(401, 403, 422, 503),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.context, app.state.keyring = context, keyring
    app.add_middleware(Guard, keyless=not keyring)
    answer_errors(app)
    for router in ROUTERS:
        app.include_router(router)
    return app
