"""Options that say how a lexicon ranks its words."""

from dataclasses import dataclass
from typing import Annotated

import typer

_SETTINGS = "Settings"

Candidates = Annotated[
    str | None,
    typer.Option(
        metavar="NAME,...",
        help="Candidate generators, such as index,phonetic; auto for the error model's own.",
        rich_help_panel=_SETTINGS,
    ),
]
ErrorModel = Annotated[
    str | None, typer.Option(metavar="NAME", help="typo or distance.", rich_help_panel=_SETTINGS)
]
MinCount = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", help="A word seen less often is no word.", rich_help_panel=_SETTINGS
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        min=0,
        max=1,
        metavar="P",
        help="The probability that a correction needs; 0.7 unless configured.",
        rich_help_panel=_SETTINGS,
    ),
]
Top = Annotated[int, typer.Option(min=1, metavar="N", help="How many suggestions to give.")]


@dataclass
class Ranking:
    candidates: Candidates = None
    error_model: ErrorModel = None
    min_count: MinCount = None


@dataclass
class Settings(Ranking):
    threshold: Threshold = None
