"""A followed source whose rows are Python objects."""

from nbstore.classification import learning
from nbstore.ingestion import pipeline
from nbstore.read_options import ReadOptions
from nbstore.reading import Source, memory_source


class Table(Source):
    def __init__(self, examples):
        super().__init__("the table", None, ReadOptions())
        self._examples = examples

    def rows(self, expected):
        examples = self._examples() if callable(self._examples) else self._examples
        return memory_source(examples).rows(expected)


def follow(model, examples, pace=None, content=None, if_changed="refuse"):
    """`examples` is a list, or a function that gives them."""
    feeds = learning.feeds(model._writer(), model.options, None)
    return pipeline.follow(feeds, Table(examples), "table", pace, content, if_changed)
