"""Each text method, and each smoother, as SQL. docs/method.md derives these."""

import math
from collections.abc import Sequence
from functools import lru_cache

import sqlalchemy as sa

from nbstore.plugin import Counts, Smoother, registry
from nbstore.storage.dialects import Dialect
from nbstore.storage.text_scores import Formula

WEIGHTED_TEMPERATURE = 0.3


def weighted_alpha(classes: int) -> float:
    """Spread over more classes, each count is smaller, and so should be what is added to it."""
    return 0.7 / math.sqrt(classes)


def parameters(totals: Sequence[int], distinct: int, alpha: float) -> dict[str, float]:
    """What the formulas may name, given the feature total of each class that has one."""
    classes = len(totals)
    return {
        "alpha": float(alpha),
        "distinct": float(distinct),
        "total": float(sum(totals)),
        "mean": sum(totals) / classes,
        "classes": float(classes),
        "ln_classes": math.log(classes),
    }


def multinomial(smoother: Smoother) -> Formula:
    _, unseen, ratio = smoothed(smoother, distinct=":distinct")
    return Formula(f"ln({ratio})", unseen and f"ln({unseen})", empty_base="-ln(:distinct)")


COMPLEMENT = Formula(
    # Rennie et al. (2003), less the part that every class shares.
    weight="CAST(sum(n.count) AS double precision)",
    gain="ln((k.weight + :alpha) / (k.weight - n.count + :alpha))",
    base="ln(:total - t.total + :alpha * :distinct)",
)

BERNOULLI = Formula(
    gain="ln((1 + n.count / :alpha) * (t.records + :alpha) / (t.records - n.count + :alpha))",
    base="ln(:alpha / (t.records + :alpha))",
    absent="ln((t.records - n.count + :alpha) / (t.records + 2 * :alpha))",
)


@lru_cache(maxsize=8)
def weighted(dialect: Dialect, *, has_one_class: bool) -> Formula:
    rate = "(n.count * :mean / t.total)"  # the count, if every class had read as much text
    # 1 - entropy / ln K of the rates, with one more document spread evenly over the K classes.
    # Written so, it needs only the classes whose rate is not zero.
    purity = f"""{dialect.greatest}(0,
        sum(({rate} + 1 / :classes) * ln(1 + :classes * {rate})) / (sum({rate}) + 1)
        - ln(1 + sum({rate}))) / :ln_classes"""
    weight = "1" if has_one_class else f"power({purity}, 1 - 1 / :classes)"
    # A pair or a stem repeats the evidence of its words.
    share = "CASE WHEN f.key LIKE '% %' OR f.key LIKE '%…' THEN 0.5 ELSE 1 END"
    return Formula(
        weight=f"CAST({share} AS double precision) * {weight}",
        gain=f"k.weight * ln(1 + {rate} / :alpha)",
        base="0",
    )


@lru_cache(maxsize=64)
def smoothed(smoother: Smoother, distinct: str) -> tuple[str, str | None, str]:
    """A smoother's `seen`, `unseen` and `ratio` as SQL text."""

    def column(sql: str) -> sa.ColumnElement[float]:
        return sa.literal_column(f"CAST({sql} AS double precision)", sa.Float())

    def text(expression: sa.ColumnElement[float]) -> str:
        return f"({expression.compile(compile_kwargs={'literal_binds': True})})"

    n = column("n.count")
    alpha = sa.literal_column(":alpha", sa.Float())
    counts = Counts(column("t.total"), column("t.features"), column(distinct), alpha)
    with registry.blaming(smoother):
        unseen = smoother.unseen(counts)
        return (
            text(smoother.seen(n, counts)),
            None if unseen is None else text(unseen),
            text(smoother.ratio(n, counts)),
        )
