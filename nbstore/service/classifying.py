"""The endpoints of classifiers. The library blocks, so each does its work in a thread."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field, GetPydanticSchema

from nbstore.classification.results import Explanation
from nbstore.errors import InputError, LimitError
from nbstore.ingestion.batches import Pace
from nbstore.ingestion.feed import Forgotten, Ingested
from nbstore.reading import Columns, Example
from nbstore.service.bodies import EXPLAINED_BATCH, PROSE_CHARACTERS, Batch, Body, Probability, Top
from nbstore.service.guards import WRITES, GuardedRoute
from nbstore.service.models import Models

router = APIRouter(route_class=GuardedRoute, tags=["Classification"])


def either(choices: str) -> GetPydanticSchema:
    """For a union, of which pydantic would report each member's complaint apart."""
    complaint: Any = {"custom_error_type": "either", "custom_error_message": f"give {choices}"}
    return GetPydanticSchema(lambda union, schema_of: schema_of(union) | complaint)


Input = Annotated[str | dict[str, Any], either("a text, or an object of values by attribute")]
Name = Annotated[str | int, either("a string or a whole number")]
Label = Annotated[str | int | list[Name], either("a string, a whole number, or a list of tags")]
Strings = Annotated[str | list[str], either("a string, or a list of them")]


class ForClassifier(Body):
    model: str = "default"


class Record(Body):
    input: Input
    label: Label
    id: Name | None = Field(
        None, description="With an id, a record counts once however often sent."
    )
    weight: int = Field(1, ge=0)

    def example(self) -> Example:
        return Example(self.input, self.label, self.id, self.weight)


class Records(ForClassifier):
    records: Batch[Record]
    text: Strings = Field([], description="Attributes to read as text.")
    category: Strings = Field([], description="Attributes to read as categories.")
    number: Strings = Field([], description="Attributes to read as numbers.")
    ignore: Strings = Field([], description="Attributes to leave out.")
    missing: Strings = Field([], description="Values that mean there is none.")
    tags: bool = Field(False, description="Start a model in which a label is a list of tags.")

    def columns(self) -> Columns:
        return Columns.stated(**self.model_dump(exclude={"model", "records"}))


class Ids(ForClassifier):
    ids: Batch[Name] = Field(default_factory=list)


class Forgetting(Ids):
    records: Batch[Record] = Field(default_factory=list)


class Relabelling(ForClassifier):
    id: Name
    label: Label


class Question(ForClassifier):
    top: Top | None = None
    threshold: Probability | None = Field(None, description="Below this, the label is null.")
    explain: bool = False
    against: str | None = Field(None, description="Explain the lead over this label.")
    priors: dict[str, Probability] | None = Field(None, description="How common each class is.")

    def options(self) -> dict[str, Any]:
        return self.model_dump(exclude={"model", "input", "inputs"}, exclude_unset=True)


class Query(Question):
    input: Input


class Queries(Question):
    inputs: Batch[Input]

    def is_too_much_to_explain(self) -> bool:
        values = ([each] if isinstance(each, str) else each.values() for each in self.inputs)
        characters = sum(len(str(value)) for each in values for value in each)
        return len(self.inputs) > EXPLAINED_BATCH or characters > PROSE_CHARACTERS


class Prediction(BaseModel):
    """A line of `nbstore classify --format jsonl`."""

    labels: list[str] | None = Field(None, description="With tags, those that are likely enough.")
    label: str | None
    probabilities: dict[str, float]
    known: int
    reason: str | None = None
    explanation: Explanation | None = None


class Predictions(BaseModel):
    results: list[Prediction]


@router.post("/classify", response_model=Prediction)
def classify(body: Query, models: Models) -> Response:
    """Say which class a text or record belongs to, and how probably."""
    return _json(models.classifier(body.model).classify(body.input, **body.options()).as_dict())


@router.post("/classify/batch", response_model=Predictions)
def classify_batch(body: Queries, models: Models) -> Response:
    """Classify many, and answer in the same order."""
    if (body.explain or body.against is not None) and body.is_too_much_to_explain():
        raise LimitError(
            f"A batch to explain may hold {EXPLAINED_BATCH:,} inputs and {PROSE_CHARACTERS:,}"
            " characters; send it in parts, or a long text alone to /classify."
        )
    answers = models.classifier(body.model).classify_many(body.inputs, **body.options())
    # Each is encoded as it comes, since JSON takes a fraction of the memory of its objects.
    return _json({"results": [msgspec.Raw(msgspec.json.encode(a.as_dict())) for a in answers]})


def _json(answer: dict[str, Any]) -> Response:
    """Given plain data, FastAPI would check and copy every probability before it wrote them."""
    return Response(msgspec.json.encode(answer), media_type="application/json")


@router.post("/ingest", dependencies=WRITES)
async def ingest(body: Records, models: Models) -> Ingested:
    """Learn all of the records or none, making the classifier if need be."""
    classifier, examples = models.classifier(body.model), map(Record.example, body.records)
    return await models.write(
        body.model, lambda: classifier.ingest(examples, columns=body.columns(), pace=Pace(jobs=1))
    )


@router.post("/forget", dependencies=WRITES)
async def forget(body: Forgetting, models: Models) -> Forgotten:
    """Subtract what was learned from all of the ids or records, or from none."""
    if bool(body.ids) == bool(body.records):
        raise InputError("Check the body: give either ids or records.")
    classifier, examples = models.classifier(body.model), map(Record.example, body.records)
    if body.ids:
        return await models.write(body.model, lambda: classifier.forget_ids(*body.ids))
    return await models.write(body.model, lambda: classifier.forget(examples))


@router.post("/relabel", dependencies=WRITES, status_code=204)
async def relabel(body: Relabelling, models: Models) -> None:
    """Give a record another label, or list of tags, until its source changes its own."""
    classifier = models.classifier(body.model)
    await models.write(body.model, lambda: classifier.relabel(body.id, body.label))


@router.post("/labels")
def labels(body: Ids, models: Models) -> dict[str, str | list[str]]:
    """Give the label under which each record counts, by id. Unknown ids are left out."""
    return models.classifier(body.model).labels_of(*map(str, body.ids))
