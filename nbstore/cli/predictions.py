"""How predictions and their explanations are shown."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from nbstore.cli.options import Format
from nbstore.cli.output import plural, print_csv, print_jsonl, print_table, printable, say

if TYPE_CHECKING:
    from nbstore.classification.results import Explanation, Prediction, Term

_EXCERPT = 60
_TERMS_SHOWN = 15
_BAR = 20


def print_predictions(
    answers: Iterable[Prediction], format_: Format, *, top: int, explain: bool
) -> None:
    reasons = Counter[str]()

    def noting() -> Iterator[Prediction]:
        for answer in answers:
            reasons.update([answer.reason] if answer.reason else [])
            yield answer

    if format_ is Format.jsonl:
        print_jsonl(answer.as_dict() for answer in noting())
    elif format_ is Format.csv:
        print_csv(_csv_row(answer, top) for answer in noting())
    elif explain:
        for number, answer in enumerate(noting()):
            print(end="\n" if number else "")
            print_table([_table_row(answer, top)])
            if answer.explanation:
                print_explanation(answer.explanation)
    else:
        print_table(_table_row(answer, top) for answer in noting())
    sys.stdout.flush()
    for reason, records in reasons.items():
        say(f"No label for {plural(records, 'record')}: {reason}.")


def _verdict(answer: Prediction, top: int, label_column: str) -> dict[str, Any]:
    row = {label_column: answer.label, "probability": answer.probability}
    runners_up = islice(answer.probabilities.items(), 1, top)
    for place, (label, probability) in enumerate(runners_up, 2):
        row |= {f"{label_column}_{place}": label, f"probability_{place}": probability}
    return row


def _csv_row(answer: Prediction, top: int) -> dict[str, Any]:
    added = _verdict(answer, top, "predicted")
    if answer.explanation:
        added["explanation"] = answer.as_dict()["explanation"]
    # Classifying an earlier result again keeps its columns, under other names.
    kept = {f"input_{name}" if name in added else name: c for name, c in answer.cells.items()}
    return kept | added


def _table_row(answer: Prediction, top: int) -> dict[str, Any]:
    cells = answer.cells
    query = cells.get("text") or cells.get("source") or ", ".join(map("=".join, cells.items()))
    excerpt = " ".join(query[: 4 * _EXCERPT].split())
    if len(excerpt) > _EXCERPT:
        excerpt = (
            f"…{query[1 - _EXCERPT :]}" if "source" in cells else f"{excerpt[: _EXCERPT - 1]}…"
        )
    echo = {} if answer.id is None or "source" in cells else {"id": answer.id}
    return echo | _verdict(answer, top, "label") | {"query": excerpt}


def print_explanation(explanation: Explanation) -> None:
    """Each share as the lead that it gives the first class over the second."""
    labels = list(explanation.scores)[:2]
    shown, rest = explanation.terms[:_TERMS_SHOWN], explanation.terms[_TERMS_SHOWN:]
    leads = [(_name(term), _counts(term, labels), term.lead) for term in shown]
    if rest:
        leads.append((f"({len(rest)} more)", "", sum(term.lead for term in rest)))
    longest = max((abs(lead) for *_, lead in leads if math.isfinite(lead)), default=0) or 1
    total = sum(term.lead for term in explanation.terms)
    print(printable(f"Why {' rather than '.join(labels)}, in log odds:"))
    print_table(
        {"feature": name, " : ".join(labels) + " ": counts, "lead": lead, "": bar}
        for name, counts, lead, bar in [
            *((*row, _bar(row[2] / longest)) for row in leads),
            ("(total)", "", total, ""),
        ]
    )


def _name(term: Term) -> str:
    name = term.feature if term.attribute in (None, "text") else f"{term.attribute}={term.feature}"
    return name[:40] + (f" ×{term.times}" if term.times > 1 else "")


def _counts(term: Term, labels: list[str]) -> str:
    return " : ".join(f"{term.counts[label]:,}" for label in labels if term.counts)


def _bar(share: float) -> str:
    """To the right of the axis for the first class, and to the left against it."""
    length = 0 if math.isnan(share) else round(_BAR * min(abs(share), 1))
    left, right = (length, 0) if share < 0 else (0, length)
    return f"{'░' * left:>{_BAR}}│{'█' * right}"
