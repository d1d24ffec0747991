"""Options that say how a classifier counts and scores."""

from dataclasses import dataclass
from typing import Annotated, Literal

import typer

SCORING = "Scoring"


def _scoring(metavar: str, help_: str) -> object:
    return typer.Option(metavar=metavar, help=help_, rich_help_panel=SCORING, show_default=False)


Extractor = Annotated[
    str | None, _scoring("NAME", "What to count in text. Fixed by a model's first ingestion.")
]
Pairs = Annotated[
    bool,
    typer.Option(
        "--pairs",
        help="Also count pairs of attributes. Fixed by a model's first ingestion.",
        rich_help_panel=SCORING,
    ),
]
Threshold = Annotated[float | None, _scoring("P", "Give no label below this probability.")]


@dataclass
class Scoring:
    method: Annotated[
        str | None,
        _scoring("NAME", "weighted (default), multinomial, complement, bernoulli, or a plugin's."),
    ] = None
    smoothing: Annotated[
        str | None, _scoring("NAME", "laplace (default), absolute, epsilon, none, or a plugin's.")
    ] = None
    alpha: Annotated[float | None, _scoring("X", "How much to smooth.")] = None
    prior_alpha: Annotated[float | None, _scoring("X", "Added to each class's records.")] = None
    temperature: Annotated[float | None, _scoring("X", "How much to temper the scores.")] = None
    numbers: Annotated[
        Literal["bins", "gaussian"] | None,
        _scoring("NAME", "bins (default), or gaussian for the textbook's."),
    ] = None
