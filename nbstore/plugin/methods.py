"""How a plugin adds a way to score text."""


class Method:
    """A way to score text."""

    name: str
