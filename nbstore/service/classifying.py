"""The endpoints of classifiers. FastAPI runs each in a thread, as the library blocks."""

from typing import Annotated, Any, Self

from fastapi import APIRouter
from pydantic import BaseModel, Field, model_validator

from nbstore.classification.results import Explanation
from nbstore.ingestion.report import Forgotten, Ingested
from nbstore.reading import Example
from nbstore.service.bodies import Batch, Body, Probability, Top, either
from nbstore.service.guards import WRITES
from nbstore.service.models import Models
from nbstore.service.routes import GuardedRoute

router = APIRouter(route_class=GuardedRoute, tags=["Classification"])

Input = Annotated[str | dict[str, Any], either("a text, or an object of values by attribute")]
Name = Annotated[str | int, either("a string or a whole number")]


class ForClassifier(Body):
    model: str = "default"


class Record(Body):
    input: Input
    label: Name
    id: Name | None = Field(
        None, description="With an id, a record counts once however often sent."
    )
    weight: int = Field(1, ge=0)

    def example(self) -> Example:
        return Example(self.input, self.label, self.id, self.weight)


class Records(ForClassifier):
    records: Batch[Record]


class Forgetting(ForClassifier):
    ids: Batch[Name] = Field(default_factory=list)
    records: Batch[Record] = Field(default_factory=list)

    @model_validator(mode="after")
    def _names_one_kind(self) -> Self:
        if bool(self.ids) == bool(self.records):
            raise ValueError("give either ids or records")
        return self


class Relabelling(ForClassifier):
    id: Name
    label: Name


class Question(ForClassifier):
    top: Top | None = None
    threshold: Probability | None = Field(None, description="Below this, the label is null.")
    explain: bool = False
    priors: dict[str, Probability] | None = Field(None, description="How common each class is.")

    def options(self) -> dict[str, Any]:
        return self.model_dump(include={"top", "threshold", "explain", "priors"})


class Query(Question):
    input: Input


class Queries(Question):
    inputs: Batch[Input]


class Prediction(BaseModel):
    """A line of `nbstore classify --format jsonl`."""

    label: str | None
    probabilities: dict[str, float]
    known: int
    reason: str | None = None
    explanation: Explanation | None = None


class Predictions(BaseModel):
    results: list[Prediction]


@router.post("/classify", response_model_exclude_unset=True)
def classify(body: Query, models: Models) -> Prediction:
    """Say which class a text or record belongs to, and how probably."""
    answer = models.classifier(body.model).classify(body.input, **body.options())
    return Prediction(**answer.as_dict())


@router.post("/classify/batch", response_model_exclude_unset=True)
def classify_batch(body: Queries, models: Models) -> Predictions:
    """Classify many, and answer in the same order."""
    answers = models.classifier(body.model).classify_many(body.inputs, **body.options())
    return Predictions(results=[Prediction(**answer.as_dict()) for answer in answers])


@router.post("/ingest", dependencies=WRITES)
def ingest(body: Records, models: Models) -> Ingested:
    """Learn all of the records or none, making the classifier if need be."""
    return models.classifier(body.model).ingest(map(Record.example, body.records))


@router.post("/forget", dependencies=WRITES)
def forget(body: Forgetting, models: Models) -> Forgotten:
    """Subtract what was learned from all of the ids or records, or from none."""
    classifier = models.classifier(body.model)
    if body.ids:
        return classifier.forget_ids(*body.ids)
    return classifier.forget(map(Record.example, body.records))


@router.post("/relabel", dependencies=WRITES, status_code=204)
def relabel(body: Relabelling, models: Models) -> None:
    """Move a record to another class, until its source changes its own label for it."""
    models.classifier(body.model).relabel(body.id, str(body.label))
