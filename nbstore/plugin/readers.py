"""How a plugin adds an input format."""


class Reader:
    """An input format."""

    name: str
