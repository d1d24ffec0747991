"""Puts the service together, with its page and the endpoints that describe it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from nbstore.classifier import Classifier
from nbstore.errors import NotFoundError
from nbstore.service import classifying, failures, spelling
from nbstore.service.guards import GuardedRoute, SiteGuard, bearer
from nbstore.service.models import Models, OpenModels
from nbstore.service.server import Settings, exported_settings

router = APIRouter(route_class=GuardedRoute, tags=["Service"])


def create_app(settings: Settings) -> FastAPI:
    models = OpenModels(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with models.store:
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
    app.state.models = models
    app.add_middleware(SiteGuard, settings=settings)

    described_security = [Depends(bearer)] if settings.token else []
    for each in (classifying.router, spelling.router, router):
        app.include_router(each, dependencies=described_security, responses=failures.DESCRIPTIONS)

    # The page holds no data, so it needs no token: it is where a person types one.
    app.mount("/page", files := StaticFiles(packages=[("nbstore.service", "page")]))

    @app.get("/", include_in_schema=False)
    async def page(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    return app


def worker_app() -> FastAPI:
    return create_app(exported_settings())


class Health(BaseModel):
    status: Literal["ok"]


class Listing(BaseModel):
    classifiers: list[dict[str, Any]]
    lexicons: list[dict[str, Any]]
    read_only: bool


@router.get("/health")
def health(models: Models) -> Health:
    """Whether the database answers. An empty one is healthy."""
    models.store.ping()
    return Health(status="ok")


@router.get("/models")
def list_models(models: Models, request: Request) -> Listing:
    """Every classifier and lexicon, with its settings and sizes."""
    listing = Listing(classifiers=[], lexicons=[], read_only=request.app.state.settings.read_only)
    with suppress(NotFoundError):  # nothing has been ingested yet
        for model in models.store.models():
            with suppress(NotFoundError):  # it was dropped just now
                # The page asks every few seconds, and an open model need not read its totals again.
                if isinstance(model, Classifier):
                    kept = models.classifier(model.name)
                    listing.classifiers.append(kept.describe() | {"categories": kept.categories()})
                else:
                    listing.lexicons.append(models.lexicon(model.name).describe())
    return listing


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request) -> Any:
    return request.app.openapi()
