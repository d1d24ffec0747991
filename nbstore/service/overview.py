"""What the service holds, and whether it is well."""

from contextlib import suppress
from typing import Any, Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from nbstore.classification.classifier import Classifier
from nbstore.errors import NotFoundError
from nbstore.service.models import Models
from nbstore.service.routes import GuardedRoute

router = APIRouter(route_class=GuardedRoute, tags=["Service"])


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
    found = []
    with suppress(NotFoundError):  # nothing has been ingested yet
        found = models.store.models()
    for model in found:
        with suppress(NotFoundError):  # it was dropped just now
            if isinstance(model, Classifier):
                listing.classifiers.append(model.describe() | {"categories": model.categories()})
            else:
                listing.lexicons.append(model.describe())
    return listing


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request) -> Any:
    return request.app.openapi()
