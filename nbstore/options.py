"""How the settings that a caller gives combine with those that a model has stored."""

from dataclasses import dataclass, replace
from typing import Any, Self

from nbstore.storage.models import Settings


@dataclass(frozen=True)
class Options:
    """Each kind of model adds its fields. None leaves a setting as it is stored, or its default."""

    @classmethod
    def stored(cls, settings: Settings) -> Self:
        return cls(**{name: settings.get(name) for name in cls.__dataclass_fields__})

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def over(self, base: Self) -> Self:
        """These options, and the base's where these say nothing."""
        return replace(base, **self.as_dict())

    def giving_way_to(self, stored: Self) -> Self:
        """These options, less those that would override or undo some that were just stored."""
        return replace(stored.over(self), **dict.fromkeys(stored.as_dict()))
