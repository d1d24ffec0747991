"""The Core forms that hide the two databases' differences give the same rows on both."""

import pytest
import sqlalchemy as sa

from nbstore.storage import sql
from nbstore.storage.database import Database

stock = sa.Table(
    "stock",
    sa.MetaData(),
    sa.Column("shop", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("item", sa.Text, primary_key=True),
    sa.Column("count", sa.BigInteger),
)
held = stock.alias("held")
shops = sql.each(sa.bindparam("order"), "shops")
items = sql.each(shops.c.value, "items")
ordered = sql.cross(shops, items)
shop = sa.cast(shops.c.key, sa.Integer)
is_ordered = (held.c.shop == shop) & (held.c.item == items.c.key)
everything = sa.select(stock).order_by(stock.c.shop, stock.c.item)
ORDER = sql.to_json({1: {"100% 'tea'": 2, "jam": 5}, 2: {"jam": -3}})


@pytest.fixture
def tx(db):
    database = Database(db)
    with database.write() as tx:
        tx.rows(sa.schema.CreateTable(stock))
        tx.upsert(stock, [(1, "jam", 9), (1, "jam", 1), (2, "jam", 3), (3, "egg", 7)])
        yield tx
    database.close()


def test_probes(tx):
    def counts(optional):
        found = sql.probe(ordered, held, is_ordered, optional=optional)
        return tx.rows(sa.select(held.c.count).select_from(found), order=ORDER)

    assert counts(optional=False) == [(1,), (3,)]
    assert counts(optional=True) == [(None,), (1,), (3,)]


def test_adding_and_deleting_in_bulk(tx):
    rows = sa.select(shop, items.c.key, sa.cast(items.c.value, sa.BigInteger)).select_from(ordered)
    add = sql.upsert(sql.insert_from(stock, rows), {"count": stock.c.count + sql.excluded("count")})
    tx.rows(add, order=ORDER)
    tx.rows(sql.delete_probed(ordered, held, is_ordered & (held.c.count == 0)), order=ORDER)
    tx.delete(stock, [(3, "egg")])
    assert list(tx.stream(everything)) == [(1, "100% 'tea'", 2), (1, "jam", 6)]


def test_an_upsert_without_changes_adds_only_new_rows(tx):
    for item in ("jam", "ham"):
        tx.rows(sql.upsert(sa.insert(stock), {}), shop=1, item=item, count=5)
    assert tx.rows(everything)[:2] == [(1, "ham", 5), (1, "jam", 1)]


def test_a_column_of_nulls_is_written_too(tx):
    tx.upsert(stock, [(1, "jam", None), (2, "jam", None)])
    assert [count for *_, count in tx.rows(everything)] == [None, None, 7]


def test_constants_and_extremes(tx):
    clamped = sql.least(sql.greatest(stock.c.count, 2), sa.bindparam("most"))
    query = everything.with_only_columns(clamped).where(stock.c.item.like("%a%"))
    assert tx.batch([(query, {"most": 9}), (query, {"most": 1})]) == [[(2,), (3,)], [(1,), (1,)]]


def test_joined_and_real(tx):
    query = sa.select(sql.joined(stock.c.item), sa.func.sum(stock.c.count / sql.real(8)))
    assert tx.rows(query.where(stock.c.shop < 3)) == [("jam jam", 0.5)]
