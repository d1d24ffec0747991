"""How predictions and their explanations are shown."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from nbstore.cli.options import Format
from nbstore.cli.output import plural, print_csv, print_jsonl, print_table, printable, say

if TYPE_CHECKING:
    from nbstore import Explanation, Prediction, Term

_EXCERPT = 60
_TERMS_SHOWN = 15
_BAR = 20
_ROWS_FOR_HEADER = 1000


def print_predictions(
    answers: Iterable[Prediction],
    format_: Format,
    *,
    top: int,
    explain: bool,
    blank: Callable[[], Prediction],
) -> None:
    """`blank` gives an answer of the usual shape, for the header of a CSV that has no rows."""
    reasons = Counter[str]()

    def noting() -> Iterator[Prediction]:
        for answer in answers:
            if answer.reason:
                reasons[answer.reason] += 1
            yield answer

    if format_ is Format.jsonl:
        print_jsonl(answer.as_dict() for answer in noting())
    elif format_ is Format.csv:
        rows = (_csv_row(answer, top) for answer in _with_even_cells(noting()))
        print_csv(rows, header_if_empty=lambda: _csv_row(blank(), top))
    elif explain:
        for number, answer in enumerate(noting()):
            print(end="\n" if number else "")
            print_table([_table_row(answer, top)])
            if answer.explanation:
                is_given = answer.labels is None or min(answer.explanation.scores) in answer.labels
                print_explanation(answer.explanation, is_given=is_given)
    else:
        print_table(_table_row(answer, top) for answer in noting())
    sys.stdout.flush()
    for reason, records in reasons.items():
        say(f"No label for {plural(records, 'record')}: {reason}.")


def _verdict(answer: Prediction, top: int, label_column: str) -> dict[str, Any]:
    """The answer, and the rest of the `top` likeliest labels. Tags have lists before those."""
    row: dict[str, Any] = {label_column: answer.label, "probability": answer.probability}
    if (labels := answer.labels) is not None:
        chances = [answer.probabilities[each] for each in labels]
        row = {label_column: labels, "probabilities": chances}
        if label_column == "label":  # a table is for people, and CSV for programs
            shown = ", ".join(f"{each:.3f}" for each in chances)
            row = {"labels": ", ".join(labels) or None, "probabilities": shown}
    listed = int(labels is None)
    others = islice(answer.probabilities.items(), listed, top) if top > listed else ()
    for place, (label, probability) in enumerate(others, listed + 1):
        row |= {f"{label_column}_{place}": label, f"probability_{place}": probability}
    return row


def _with_even_cells(answers: Iterator[Prediction]) -> Iterator[Prediction]:
    """A CSV has one header, though records of JSON, or of several files, may differ."""
    first = list(islice(answers, _ROWS_FOR_HEADER))
    blank = {name: "" for answer in first for name in answer.cells}
    late: set[str] = set()
    for answer in chain(first, answers):
        late |= answer.cells.keys() - blank.keys()
        answer.cells = {**blank, **answer.cells}
        yield answer
    if late:
        say(f"Columns left out, as the first rows lack them: {', '.join(sorted(late))}.")


def _csv_row(answer: Prediction, top: int) -> dict[str, Any]:
    added = _verdict(answer, top, "predicted")
    if answer.explanation:
        added["explanation"] = answer.as_dict()["explanation"]
    # Classifying an earlier result again keeps its columns, under other names.
    kept = {f"input_{name}" if name in added else name: c for name, c in answer.cells.items()}
    return kept | added


def _table_row(answer: Prediction, top: int) -> dict[str, Any]:
    cells = answer.cells
    verdict = _verdict(answer, top, "label")
    if answer.id and list(cells) == ["source"]:  # a document, whose id says less than its path
        return verdict | {"source": cells["source"]}
    query = cells.get("text") or ", ".join(map("=".join, cells.items()))
    excerpt = " ".join(query[: 4 * _EXCERPT].split())
    if len(excerpt) > _EXCERPT:
        excerpt = f"{excerpt[: _EXCERPT - 1]}…"
    return ({} if answer.id is None else {"id": answer.id}) | verdict | {"query": excerpt}


def print_explanation(explanation: Explanation, *, is_given: bool = True) -> None:
    """Each share as the lead that it gives the first class over the second."""
    labels = list(explanation.scores)[:2]
    shown, rest = explanation.terms[:_TERMS_SHOWN], explanation.terms[_TERMS_SHOWN:]
    leads = [(_name(term), _counts(term, labels), term.lead) for term in shown]
    if rest:
        leads.append((f"({len(rest)} more)", "", _finite_lead(rest)))
    longest = max((abs(lead) for *_, lead in leads if math.isfinite(lead)), default=0) or 1
    rows = [(*row, _bar(row[2] / longest)) for row in leads]
    rows.append(("(total)", "", _finite_lead(explanation.terms), ""))
    why = "Why" if is_given else "Why not"
    print(printable(f"{why} {' rather than '.join(labels)}, in log odds:"))
    names = ("feature", " : ".join(labels) + " ", "lead", "")
    print_table(dict(zip(names, row, strict=True)) for row in rows)
    zeros = [sum(t.times for t in explanation.terms if t.shares[each] is None) for each in labels]
    if any(zeros):
        print(
            f"Zero probabilities, which outweigh that total: {' against '.join(map(str, zeros))}."
        )


def _finite_lead(terms: list[Term]) -> float:
    """What the terms add to the difference of the scores, which leave zeros out."""
    return sum(
        sign * (share or 0)
        for t in terms
        for sign, share in zip((1, -1), t.shares.values(), strict=False)
    )


def _name(term: Term) -> str:
    name = term.feature if term.attribute in (None, "text") else f"{term.attribute}={term.feature}"
    return name[:40] + (f" ×{term.times}" if term.times > 1 else "")


def _counts(term: Term, labels: list[str]) -> str:
    return " : ".join(f"{term.counts[label]:,}" for label in labels if term.counts)


def _bar(share: float) -> str:
    """To the right of the axis for the first class, and to the left against it."""
    length = round(_BAR * min(abs(share), 1))
    left, right = (length, 0) if share < 0 else (0, length)
    return f"{'░' * left:>{_BAR}}│{'█' * right}"
