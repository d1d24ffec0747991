"""What the filter says of a message, and how it writes that into the message."""

import math
import re
from dataclasses import dataclass

_EMPTY_LINE = re.compile(rb"^\r?\n", re.MULTILINE)
_CRLF_LINE = re.compile(rb".*\r\n")
_EARLIER_VERDICT = re.compile(rb"^X-Spam-[!-9;-~]*[ \t]*:.*\n?(?:[ \t].*\n?)*", re.I | re.M)
# A stray continuation line would become part of a header that was put above it.
_ABOVE_HEADERS = re.compile(rb"(?:From .*\n)?(?:[ \t].*\n)*")
_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Verdict:
    probability: float
    """That the message is spam."""
    threshold: float
    why_unsure: str = ""
    """If there is a reason, the message is not spam, whatever its probability."""

    @property
    def is_spam(self) -> bool:
        return not self.why_unsure and self.probability >= self.threshold

    @property
    def required(self) -> float:
        return _log_odds(self.threshold)

    @property
    def score(self) -> float:
        """Exim compares it with `required` for itself, so rounding must not cross that."""
        score = 0.0 if self.why_unsure else _log_odds(self.probability)
        return score if self.is_spam else min(score, round(self.required - 0.1, 1))

    @property
    def symbol(self) -> str:
        if self.why_unsure:
            return "NBSTORE_UNSURE"
        return "NBSTORE_SPAM" if self.is_spam else "NBSTORE_HAM"

    def summary(self) -> str:
        """The `Spam` header of a reply."""
        return f"{self.is_spam} ; {self.score:.1f} / {self.required:.1f}"

    def status(self) -> list[str]:
        """The lines of the `X-Spam-Status` header, and of a report."""
        return [
            f"{'Yes' if self.is_spam else 'No'}, score={self.score:.1f}"
            f" required={self.required:.1f} tests={self.symbol}",
            f"({self.why_unsure})" if self.why_unsure else f"probability={self.probability:.4f}",
        ]


def without_verdicts(message: bytes) -> bytes:
    """The same bytes, less the headers of any filter: a sender can forge those."""
    end = empty.start() if (empty := _EMPTY_LINE.search(message)) else len(message)
    return _EARLIER_VERDICT.sub(b"", message[:end]) + message[end:]


def with_verdict(message: bytes, verdict: Verdict) -> bytes:
    start = above.end() if (above := _ABOVE_HEADERS.match(message)) else 0
    line_end = "\r\n" if _CRLF_LINE.match(message, start) else "\n"
    # A milter takes any X-Spam-Flag for spam, even one that says NO.
    added = ["X-Spam-Flag: YES"] if verdict.is_spam else []
    added += ["X-Spam-Status: " + f"{line_end}\t".join(verdict.status()), ""]
    return message[:start] + line_end.join(added).encode() + message[start:]


def _log_odds(probability: float) -> float:
    """To one decimal, as clients print it. They would misread a probability such as 4.5e-07."""
    spam, ham = (max(each, _LEAST_PROBABILITY) for each in (probability, 1 - probability))
    return round(math.log(spam / ham), 1) + 0.0  # not -0.0
