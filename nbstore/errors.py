"""Every error that nbstore raises on purpose. Each message says what to do next."""


class Error(Exception):
    """The root of nbstore's errors."""


class InputError(Error):
    """A file, record or query cannot be used as it is."""


class LimitError(InputError):
    """Input is past one of the limits in `nbstore.limits`."""


class SettingError(Error):
    """An option is unknown, out of range, or does not suit the model."""


class ConflictError(Error):
    """A write contradicts what the model holds, and was refused whole."""


class FileChangedError(ConflictError):
    """A file no longer starts with the records that were counted from it."""


class BelowZeroError(ConflictError):
    """Forgetting would take away what was never added."""

    def __init__(
        self,
        message: str = "That would forget more than the model has learned, so nothing was"
        " forgotten; give exactly what was ingested, and has not been forgotten in another way.",
    ) -> None:
        super().__init__(message)


class NotFoundError(Error):
    """The database, model, record or ledger entry does not exist."""


class EmptyModelError(Error):
    """The model exists but has learned nothing."""


class PluginError(Error):
    """A strategy is not installed, or its plugin is broken."""


class StorageError(Error):
    """The database cannot be reached, read or written."""


class BusyError(StorageError):
    """Another process was in the way for too long. The transaction wrote nothing; try again."""


class UnknownOutcomeError(StorageError):
    """A write may or may not have been stored: the server's reply to its commit was lost."""


class SchemaError(StorageError):
    """The database was written by another release of nbstore."""
