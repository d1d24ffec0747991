"""The tests of the Django project that test_django.py makes."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.db import connection, connections, models, transaction
from django.test import TestCase, TransactionTestCase, tag
from helpdesk.models import COLUMNS, Ticket, router

import nbstore
from nbstore import Columns, Example, Table
from nbstore.errors import BelowZeroError, NotFoundError


class Note(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    body = models.TextField()
    team = models.TextField()
    details = models.JSONField(default=dict)


def classes():
    with suppress(NotFoundError):
        return router.describe()["classes"]
    return {}


def assign(body, team):
    (ticket := Ticket.objects.create(body=body)).assign(team)
    return ticket


class InDjangosTransaction(TestCase):
    """Each starts with no model, whichever comes first."""

    def setUp(self):
        assert classes() == {}

    def test_the_recipe(self):
        assign("wrong invoice", "billing")
        ticket = assign("login fails", "billing")
        ticket.assign("support")
        assert classes() == {"billing": 1, "support": 1}
        assert Ticket.objects.create(body="my login").suggested_team == "support"
        assert Ticket.objects.create(body="zzz").suggested_team == ""

        report = router.ingest(Table("helpdesk_ticket"), columns=Columns.stated(label="team"))
        assert (report.added, classes()) == (0, {"billing": 1, "support": 1})
        assert router.classify_into(Table("helpdesk_ticket"), "routing") == 4
        assert router.verify() == []

    def test_a_refused_lesson_leaves_the_transaction_usable(self):
        assign("wrong invoice", "billing")
        with pytest.raises(BelowZeroError):
            router.forget([({"body": "never taught"}, "billing")])
        assign("login fails", "support")
        assert (Ticket.objects.count(), classes()) == (2, {"billing": 1, "support": 1})

    def test_a_uuid_key_is_one_record(self):
        notes = nbstore.connect(connection).classifier("notes")
        plan = ["details.plan"] * (connection.vendor == "postgresql")  # SQLite's column is text
        columns = Columns.stated(label="team", text="body", category=plan)
        synced = Note.objects.create(body="wrong invoice", team="billing", details={"plan": "free"})
        notes.ingest(Table("helpdesk_note"), columns=columns)
        assert notes.categories() == dict.fromkeys(plan, ["free"])  # noqa: RUF024
        for note in (synced, Note.objects.create(body="login fails", team="support")):
            notes.ingest([Example({"body": note.body}, note.team, id=note.pk)])
        notes.ingest(Table("helpdesk_note"))
        assert notes.describe()["classes"] == {"billing": 1, "support": 1}

    def test_answers_equal_those_of_a_store_of_its_own(self):
        rows = [({"text": f"w{n % 7} w{n % 3}", "size": n / 3}, "ab"[n % 2]) for n in range(40)]
        answers = []
        for target in (connection, ":memory:"):
            with nbstore.connect(target) as store:
                store.classifier().ingest(rows, columns=Columns.stated(text="text", number="size"))
                answers.append([store.classifier().classify(row).probability for row, _ in rows])
                store.lexicon().ingest("the parcel")
                assert store.lexicon().correct("the parcl") == "the parcel"
        assert answers[0] == pytest.approx(answers[1], abs=1e-9)


class WithRealCommits(TransactionTestCase):
    def tearDown(self):
        with suppress(NotFoundError):
            router.drop()

    def test_a_lesson_goes_with_its_transaction(self):
        assign("wrong invoice", "billing")
        with transaction.atomic():
            assign("login fails", "support")
            assert router.classify("login").label == "support"
            transaction.set_rollback(True)
        assert not router.classify("login").known
        with transaction.atomic():
            assign("a discount?", "sales")
            with suppress(ZeroDivisionError), transaction.atomic():
                assign("login fails", "support")
                raise ZeroDivisionError
        connection.close()
        assert (Ticket.objects.count(), classes()) == (2, {"billing": 1, "sales": 1})

    def test_outside_atomic_a_lesson_is_committed_whole(self):
        router.ingest([({"body": "wrong invoice"}, "billing")], columns=COLUMNS)
        with pytest.raises(BelowZeroError):
            router.forget([({"body": "wrong invoice"}, "billing"), ({"body": "zzz"}, "billing")])
        assert connection.get_autocommit()
        connection.close()
        assert classes() == {"billing": 1}

    def test_with_autocommit_turned_off(self):
        transaction.set_autocommit(False)
        for finish, team in ((transaction.rollback, "support"), (transaction.commit, "billing")):
            router.ingest([({"body": "wrong invoice"}, team)], columns=COLUMNS)
            finish()
        transaction.set_autocommit(True)
        assert classes() == {"billing": 1}

    def test_another_schema_has_another_model(self):
        with transaction.atomic(), connection.cursor() as cursor:
            if connection.vendor == "postgresql":  # as a package for tenants would
                assign("wrong invoice", "billing")
                assert all(router.classify("invoice").known for _ in range(2))
                cursor.execute("CREATE SCHEMA acme; SET LOCAL search_path = acme, public")
                with pytest.raises(NotFoundError):  # though the process has that model's totals
                    router.classify("invoice")
            router.ingest([({"body": "login fails"}, "support")], columns=COLUMNS)
            assert classes() == {"support": 1}
            transaction.set_rollback(True)
        assert classes() == {}

    @tag("threads")
    def test_each_thread_has_its_own_transaction(self):
        assign("wrong invoice", "billing")
        by_name = nbstore.connect(connections["default"]).classifier("router")

        def request(number):
            model = by_name if number % 4 < 2 else router
            with transaction.atomic():  # the lesson comes first, and has to wait its turn
                model.ingest([({"body": f"login {number}"}, "support")])
                Ticket.objects.create(body="login")
                transaction.set_rollback(number % 2 == 1)
            assert model.classify("invoice").known
            connection.close()

        with ThreadPoolExecutor(4) as threads:
            list(threads.map(request, range(16)))
        assert (Ticket.objects.count(), classes()) == (9, {"billing": 1, "support": 8})
        assert router.verify() == []
