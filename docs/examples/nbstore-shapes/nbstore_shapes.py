import re

from nbstore.plugin import Command, Extractor, Method, Reader, Smoother, hookimpl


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


class Votes(Method):
    """Each feature has one vote, which its classes share by their counts."""

    name = "votes"
    uses_prior = False

    def summary(self, counts):
        from sqlalchemy import func

        return func.sum(counts.n)

    def gain(self, counts):
        return counts.n / counts.summary


class Sections(Reader):
    """Lines of text under headings such as [order]."""

    name = "sections"
    extensions = (".sections",)

    def rows(self, file):
        label = None
        for line in filter(None, map(str.strip, file.lines())):
            if line.startswith("["):
                label = line.strip("[]")
            else:
                yield {"label": label, "text": line}


def shape(text: str):
    """Print the shapes of a text."""
    print(*Shapes().extract(text))


@hookimpl
def nbstore_extractors():
    return [Shapes()]


@hookimpl
def nbstore_smoothers():
    return [WittenBell()]


@hookimpl
def nbstore_methods():
    return [Votes()]


@hookimpl
def nbstore_readers():
    return [Sections()]


@hookimpl
def nbstore_commands():
    return [Command("shape", shape)]
