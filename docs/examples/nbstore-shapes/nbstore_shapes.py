import re

from nbstore.plugin import Extractor, Smoother, hookimpl


class Shapes(Extractor):
    """The shapes of tokens: AB-1234 and XY-99 are both A-9."""

    name = "shapes"

    def extract(self, text):
        return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "A", text)).split()


class WittenBell(Smoother):
    """Expects as many new values as the class has met so far."""

    name = "witten-bell"

    def seen(self, n, counts):
        return n / (counts.total + counts.seen) + self.unseen(counts)

    def unseen(self, counts):
        return counts.seen / (counts.distinct * (counts.total + counts.seen))


@hookimpl
def nbstore_extractors():
    return [Shapes()]


@hookimpl
def nbstore_smoothers():
    return [WittenBell()]
