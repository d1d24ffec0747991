"""The endpoints of lexicons."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from nbstore.service.bodies import PROSE_CHARACTERS, Batch, Body, Probability, Top
from nbstore.service.guards import WRITES, GuardedRoute
from nbstore.service.models import Models
from nbstore.spelling.results import Correction, Misspelling, Suggestions

router = APIRouter(route_class=GuardedRoute, tags=["Spelling"])

Prose = Annotated[str, Field(max_length=PROSE_CHARACTERS)]


class ForLexicon(Body):
    lexicon: str = "default"


class ToCorrect(ForLexicon):
    text: Prose
    threshold: Probability | None = Field(None, description="Below this, a word is left alone.")
    query: bool = Field(False, description="It is from a search box: capitals protect nothing.")
    context: bool = Field(True, description="Let neighbouring words have a say.")


class ToCheck(ForLexicon):
    text: Prose
    top: Top = 5
    strict: bool = Field(False, description="List every unknown word, not only probable typos.")
    accept: Batch[str] = Field([], description="Words that count as known, this once.")


class Word(ForLexicon):
    word: Prose
    top: Top = 5


class Words(ForLexicon):
    words: Batch[str]


class Misspellings(BaseModel):
    misspellings: list[Misspelling]


class Added(BaseModel):
    added: int


class Banned(BaseModel):
    banned: int


class Unmarked(BaseModel):
    unmarked: int


@router.post("/correct")
def correct(body: ToCorrect, models: Models) -> Correction:
    """Mend a text's misspellings, and leave all else as it was. Offsets count code points."""
    [correction] = models.lexicon(body.lexicon).corrections(
        body.text, threshold=body.threshold, query=body.query, context=body.context
    )
    return correction


@router.post("/check")
def check(body: ToCheck, models: Models) -> Misspellings:
    """Find a text's probable typos, each with suggestions. Offsets count code points."""
    lexicon = models.lexicon(body.lexicon)
    found = lexicon.check(body.text, accept=body.accept, top=body.top, strict=body.strict)
    return Misspellings(misspellings=found)


@router.post("/suggest")
def suggest(body: Word, models: Models) -> Suggestions:
    """Rank the words that may have been meant."""
    return models.lexicon(body.lexicon).suggest(body.word, top=body.top)


@router.post("/words/add", dependencies=WRITES)
async def add_words(body: Words, models: Models) -> Added:
    """Accept words, making the lexicon if need be."""
    lexicon = models.lexicon(body.lexicon)
    return Added(added=await models.write(body.lexicon, lambda: lexicon.add(body.words)))


@router.post("/words/ban", dependencies=WRITES)
async def ban_words(body: Words, models: Models) -> Banned:
    """Never accept or suggest words, making the lexicon if need be."""
    lexicon = models.lexicon(body.lexicon)
    return Banned(banned=await models.write(body.lexicon, lambda: lexicon.ban(body.words)))


@router.post("/words/marks")
def marks(body: Words, models: Models) -> dict[str, str]:
    """Say which of some words are added, and which banned."""
    return models.lexicon(body.lexicon).marks(body.words)


@router.post("/words/unmark", dependencies=WRITES)
async def unmark_words(body: Words, models: Models) -> Unmarked:
    """Take back the adding, or the banning, of words."""
    lexicon = models.lexicon(body.lexicon)
    return Unmarked(unmarked=await models.write(body.lexicon, lambda: lexicon.unmark(body.words)))


@router.post("/words/english", dependencies=WRITES)
async def load_english(body: ForLexicon, models: Models) -> Added:
    """Load the shipped English list, unless it is there already."""
    return Added(added=await models.write(body.lexicon, models.lexicon(body.lexicon).load_english))
