"""Answers each verb of the protocol from a classifier."""

import re
from dataclasses import dataclass
from io import BytesIO
from threading import Semaphore
from typing import Annotated

import nbstore
from nbstore import ReadOptions
from nbstore.cli.options import flag, option
from nbstore.errors import InputError, NotFoundError, SettingError
from nbstore_plugins.commands.spamd.protocol import PONG, Forbidden, Garbled, Request, reply
from nbstore_plugins.commands.spamd.verdicts import Verdict, with_verdict, without_verdicts

_AS_MAIL = ReadOptions(input_format="mail")

_JUDGING = Semaphore(8)
"""A burst of mail must not use up the database's connections. Lessons wait apart from it."""


@dataclass
class Policy:
    threshold: Annotated[float, option("P", "Spam is at least so probable.", min=0.5, max=1)] = 0.99
    min_learned: Annotated[
        int, option("N", "Nothing is spam until the model has N of each class.", min=1)
    ] = 200
    spam_label: Annotated[str, option("LABEL", "The model's label for junk.")] = "spam"
    ham_label: Annotated[str, option("LABEL", "Its label for good mail.")] = "ham"
    allow_tell: Annotated[bool, flag("--allow-tell", "Let clients teach the model.")] = False

    def __post_init__(self) -> None:
        if self.spam_label == self.ham_label:
            raise SettingError("Junk and good mail need two labels; change --spam-label.")
        self.labels = {"spam": self.spam_label, "ham": self.ham_label}


@dataclass(frozen=True)
class Filter:
    store: "nbstore.Store"
    model: "nbstore.Classifier"
    policy: Policy

    def answer(self, request: Request) -> bytes:
        if request.verb in ("PING", "SKIP"):
            return PONG if request.verb == "PING" else b""
        if request.verb == "TELL":
            return reply(self._tell(request))
        with _JUDGING:
            verdict = self._judge(without_verdicts(request.message))
        body = _body(request, verdict)
        # Exim speaks version 1.2, and cannot read a reply that has a length.
        has_length = request.verb != "CHECK" and request.version >= "1.3"
        length = {"Content-length": len(body)} if has_length else {}
        return reply({**length, "Spam": verdict.summary()}, body)

    def _judge(self, message: bytes) -> Verdict:
        classes = self._classes()
        spam, ham = (classes.get(label, 0) for label in self.policy.labels.values())
        if min(spam, ham) < self.policy.min_learned:
            why = f"learned {spam} spam and {ham} ham; needs {self.policy.min_learned} of each"
            return Verdict(0, self.policy.threshold, why)
        answers = list(self.model.classify_files(BytesIO(message), reading=_AS_MAIL))
        if not answers or not answers[0].known:
            return Verdict(0, self.policy.threshold, "nothing in the message is known")
        return Verdict(answers[0].probabilities[self.policy.spam_label], self.policy.threshold)

    def _classes(self) -> dict[str, int]:
        try:
            return dict(self.model.describe()["classes"])
        except NotFoundError:
            self.store.models()  # A model may be yet to come, but a missing database is an error.
            return {}

    def _tell(self, request: Request) -> dict[str, object]:
        """Learn or forget. The headers that it gives say whether that changed the model."""
        if not self.policy.allow_tell:
            raise Forbidden("A client asked to teach; that needs --allow-tell.")
        message = BytesIO(without_verdicts(request.message))
        if "local" in request.headers.get("set", ""):
            if not (label := self.policy.labels.get(request.headers.get("message-class", ""))):
                raise Garbled("A lesson's Message-class is neither spam nor ham.")
            reading = ReadOptions(input_format="mail", label=label)
            learned = self.model.ingest_files(message, reading=reading)
            return {"DidSet": "local"} if learned.added or learned.replaced else {}
        if "local" in request.headers.get("remove", ""):
            try:
                self.model.forget_files(message, reading=_AS_MAIL)
            except NotFoundError:
                return {}
            return {"DidRemove": "local"}
        return {}


def _body(request: Request, verdict: Verdict) -> bytes:
    if request.verb in ("PROCESS", "HEADERS"):
        returned = request.message if request.verb == "PROCESS" else _header(request.message)
        return with_verdict(without_verdicts(returned), verdict)
    if request.verb == "SYMBOLS":
        return verdict.symbol.encode()
    if request.verb == "REPORT" or (request.verb == "REPORT_IFSPAM" and verdict.is_spam):
        return f"{' '.join(verdict.status())}\n".encode()
    return b""


def _header(message: bytes) -> bytes:
    """All up to the mark after which spamc adds the body again, from its own copy."""
    end = mark.end() if (mark := re.search(rb"\r\n\r\n|\n\n", message)) else len(message)
    if b"\0" in message[end:]:
        raise InputError("spamc would blank a body after its NUL; leave out --headers.")
    return message[:end]
