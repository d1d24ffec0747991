"""Puts the service together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

from nbstore.service import classifying, failures, overview, spelling
from nbstore.service.guards import SiteGuard, bearer
from nbstore.service.models import OpenModels
from nbstore.service.settings import Settings
from nbstore.store import Store


def create_app(settings: Settings) -> FastAPI:
    store = Store(settings.db)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with store:
            yield

    app = FastAPI(
        title="nbstore",
        summary="Naive Bayes classification and spelling correction, counted in your database.",
        version=version("nbstore-bayes"),
        openapi_url=None,  # FastAPI's own route would need no token, and its viewers use a CDN
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
        exception_handlers=failures.HANDLERS,
    )
    app.state.settings = settings
    app.state.models = OpenModels(store)
    app.add_middleware(SiteGuard, settings=settings)

    described_security = [Depends(bearer)] if settings.token else []
    for router in (classifying.router, spelling.router, overview.router):
        app.include_router(router, dependencies=described_security, responses=failures.DESCRIPTIONS)
    _add_page(app)
    return app


def worker_app() -> FastAPI:
    return create_app(Settings.exported())


def _add_page(app: FastAPI) -> None:
    """The page holds no data, so it needs no token: it is where a person types one."""
    files = StaticFiles(packages=[("nbstore.service", "page")])
    app.mount("/page", files)

    @app.get("/", include_in_schema=False)
    async def page(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)
