"""To go once its last callers use `nbstore.reading.given_label` and `id_spellings`."""

from nbstore.reading.numbers import as_whole

__all__ = ["as_whole"]
