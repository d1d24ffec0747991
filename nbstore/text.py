"""The one form in which text is counted, compared and stored."""

import hashlib
import os
import re
import unicodedata

from nbstore import limits
from nbstore.errors import InputError, LimitError

# PostgreSQL refuses NUL, and no database takes half of a surrogate pair.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def clean(text: str) -> str:
    """Make a text storable, and compose its accents."""
    if text.isascii():
        return text.replace("\0", " ")
    return unicodedata.normalize("NFC", storable(text))


def storable(text: str) -> str:
    """Put a space for each character that a database cannot hold."""
    return _UNSTORABLE.sub(" ", text)


def is_storable(text: str) -> bool:
    # Encoding drops surrogates, and is ten times as quick as a search.
    return "\0" not in text and (text.isascii() or text.encode(errors="ignore").decode() == text)


def clean_name(name: str, what: str) -> str:
    """Clean and trim a label, id or name. `what` says which it is, for the error."""
    name = clean(name).strip()
    if not name:
        raise InputError(f"The {what} is empty; give one.")
    if len(name) > limits.NAME_CHARACTERS:
        raise LimitError(
            f"The {what} that starts {name[:30]!r} is over {limits.NAME_CHARACTERS} characters;"
            " use a shorter one."
        )
    return name


def shorten(feature: str) -> str:
    """Fit a feature into an index key, keeping different features different."""
    if len(feature) <= limits.FEATURE_CHARACTERS:
        return feature
    return f"{feature[:40]}…{digest(feature)}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def readable_path(path: str | os.PathLike[str]) -> str:
    """A file's name as text that can be printed and stored, whatever its bytes and the locale."""
    return os.fsencode(path).decode(errors="backslashreplace")
