"""An evaluation as one self-contained HTML page."""

import math
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template

from nbstore.classification.evaluation import Bin, Evaluation

_MOST_IN_MATRIX = 40


def html_report(evaluation: Evaluation, title: str) -> str:
    classes = evaluation.classes
    errors = {label: scores.records * (1 - scores.recall) for label, scores in classes.items()}
    shown = sorted(sorted(errors, key=errors.__getitem__, reverse=True)[:_MOST_IN_MATRIX])
    summary = {
        "Records": f"{evaluation.records:,}",
        "Accuracy": f"{evaluation.accuracy:.1%}",
        "Macro F1": f"{evaluation.macro_f1:.3f}",
        "Log loss": f"{evaluation.log_loss:.3f}",
        "Calibration error": f"{evaluation.ece:.3f}",
    }
    template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return Template(template).substitute(
        title=escape(title),
        summary="".join(f"<div><dt>{k}</dt><dd>{v}</dd></div>" for k, v in summary.items()),
        matrix=_matrix(evaluation, shown),
        matrix_note=f" These {len(shown)} have the most errors."
        if len(shown) < len(classes)
        else "",
        dots="".join(_dot(each, evaluation.records) for each in evaluation.bins if each.records),
        classes=_table(
            ("Label", "Records", "Precision", "Recall", "F1"),
            ((label, *scores) for label, scores in classes.items()),
        ),
        mistakes=_table(("Probability", "Label", "Predicted", "Record"), evaluation.mistakes),
    )


def _matrix(evaluation: Evaluation, labels: Sequence[str]) -> str:
    classes = evaluation.classes

    def cell(label: str, predicted: str) -> str:
        if not (records := evaluation.confusions[label, predicted]):
            return "<td></td>"
        hue = 212 if label == predicted else 8
        lightness = 97 - 35 * math.sqrt(records / classes[label].records)
        return f'<td style="background: hsl({hue} 85% {lightness:.0f}%)">{records:,}</td>'

    head = "".join(f'<th scope="col"><span>{escape(label)}</span></th>' for label in labels)
    rows = (
        f'<tr><th scope="row">{escape(label)}</th>{"".join(cell(label, p) for p in labels)}</tr>'
        for label in labels
    )
    return f"<thead><tr><th></th>{head}</tr></thead><tbody>{''.join(rows)}</tbody>"


def _dot(its_bin: Bin, records: int) -> str:
    confidence = its_bin.probability_sum / its_bin.records
    accuracy = its_bin.right / its_bin.records
    radius = max(0.6, 5 * math.sqrt(its_bin.records / records))
    return (
        f'<circle cx="{100 * confidence:.1f}" cy="{100 - 100 * accuracy:.1f}" r="{radius:.1f}">'
        f"<title>{its_bin.records:,} records at {confidence:.0%}: {accuracy:.0%} right</title>"
        "</circle>"
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        texts = (f"{cell:.3f}" if isinstance(cell, float) else escape(str(cell)) for cell in cells)
        return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</tr>"

    return line("th", header) + "".join(line("td", row) for row in rows)
