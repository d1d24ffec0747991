"""The roles of a model's columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from nbstore.errors import SettingError
from nbstore.numerals import as_whole
from nbstore.reading.rows import Expected, fold
from nbstore.records import TEXT, Kind
from nbstore.text import clean, clean_name

LABEL = "label"
ID = "id"

# A workbook's error cells are empty, and these are what they become in its CSV.
_SPREADSHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!")


@dataclass(frozen=True)
class Columns:
    """Which column is the label, the id, the weight or an attribute. Names are in lower case."""

    label: str | None = None
    id: str | None = None
    weight: str | None = None
    kinds: Mapping[str, Kind] = field(default_factory=dict)

    ignored: tuple[str, ...] = ()
    """Not read. One that was learned before it was ignored keeps its kind, as it has counts."""

    missing: tuple[str, ...] = ()
    """Cells that mean "no value", besides the empty cell and `?`."""

    inferred: tuple[str, ...] = ()
    """The attributes whose kind nobody stated."""

    numerals: tuple[str, ...] = ()
    """The inferred categories whose values were all numbers, and so may be measurements."""

    @classmethod
    def stated(
        cls,
        label: str | None = None,
        id: str | None = None,
        weight: str | None = None,
        text: Iterable[str] = (),
        category: Iterable[str] = (),
        number: Iterable[str] = (),
        ignore: Iterable[str] = (),
        missing: Iterable[str] = (),
        infer_rest: bool = False,
    ) -> Self:
        """The roles that a user's options give."""
        options: dict[str, str] = {}

        def claim(option: str, given: Iterable[str] | None) -> list[str]:
            names = sorted({fold(clean_name(name, "column name")) for name in _several(given)})
            for name in names:
                if options.setdefault(name, option) != option:
                    raise SettingError(
                        f"Column {name!r} is given to both {options[name]} and {option};"
                        " choose one."
                    )
            return names

        by_kind: dict[Kind, Iterable[str]] = {"text": text, "category": category, "number": number}
        return cls(
            label=min(claim("--label-column", label), default=None),
            id=min(claim("--id-column", id), default=None),
            weight=min(claim("--weight-column", weight), default=None),
            kinds={name: kind for kind in by_kind for name in claim(f"--{kind}", by_kind[kind])},
            ignored=tuple(claim("--ignore", ignore)),
            missing=_ordered(clean(cell).strip() for cell in _several(missing)),
        )

    def merged(self, other: "Columns") -> "Columns":
        """Both sets of roles. Where they may differ, `other` is the later word."""
        for name, kind in other.kinds.items():
            if self.kinds.get(name, kind) != kind:
                raise SettingError(
                    f"The model holds {name!r} as {self.kinds[name]}, so it cannot be {kind};"
                    " use another model, or drop this one and ingest again."
                )
        stated = self._stated | other._stated
        merged = Columns(
            label=other.label or self.label,
            id=other.id or self.id,
            weight=other.weight or self.weight,
            kinds=dict(sorted({**self.kinds, **other.kinds}.items())),
            ignored=_ordered(set(self.ignored).difference(other.attributes).union(other.ignored)),
            missing=_ordered(self.missing + other.missing),
            inferred=_ordered(set(self.inferred + other.inferred) - stated),
            numerals=_ordered(set(self.numerals + other.numerals) - stated),
        )
        for role in ("label", "id", "weight"):
            if (name := getattr(merged, role)) in merged.attributes:
                raise SettingError(
                    f"Column {name!r} cannot be both the model's {role} and one of its attributes;"
                    " use another model, or drop this one and ingest again."
                )
        return merged

    def to_json(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "id": self.id,
            "weight": self.weight,
            "kinds": dict(sorted(self.kinds.items())),
            **{name: list(getattr(self, name)) for name in _LISTS},
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            data.get("label"),
            data.get("id"),
            data.get("weight"),
            dict(data.get("kinds", {})),
            *(tuple(data.get(name, ())) for name in _LISTS),
        )

    def attribute(self, name: str) -> str | None:
        """The attribute that a name means, however it was typed."""
        name = fold(name)
        return name if name in self.attributes else None

    @property
    def id_columns(self) -> tuple[str, ...]:
        return (self.id,) if self.id else ()

    def has_role(self, name: str) -> bool:
        return fold(name) in self.named

    @cached_property
    def attributes(self) -> Mapping[str, Kind]:
        """The kinds of the columns that are read."""
        ignored = set(self.ignored)
        return {name: kind for name, kind in self.kinds.items() if name not in ignored}

    @cached_property
    def text_attribute(self) -> str | None:
        """Where a plain document goes: to `text`, or else to the only text attribute."""
        texts = [name for name, kind in self.attributes.items() if kind == "text"]
        if TEXT in texts:
            return TEXT
        return texts[0] if len(texts) == 1 else None

    @cached_property
    def named_only(self) -> bool:
        """Whether columns without a role are passed over, as they are beside a stated text."""
        return any(self.attributes.get(name) == "text" for name in self._stated)

    @cached_property
    def named(self) -> frozenset[str]:
        """Every column that has a role."""
        names = (self.label, self.id, self.weight, *self.kinds, *self.ignored)
        return frozenset(filter(None, names))

    @cached_property
    def blanks(self) -> frozenset[str]:
        """Every cell that means "no value"."""
        return frozenset(
            ("", "?", *_SPREADSHEET_ERRORS, *self.missing, *map(as_whole, self.missing))
        )

    def expected(self, *, labelled: bool = False, querying: bool = False) -> Expected:
        return Expected(self.named | {LABEL, TEXT}, labelled, querying)

    @property
    def _stated(self) -> set[str]:
        return set(self.kinds).difference(self.inferred)


_LISTS = ("ignored", "missing", "inferred", "numerals")


def _several(names: Iterable[str] | None) -> Iterable[str]:
    """Take a lone name as itself, not as its letters."""
    if names is None:
        return ()
    return (names,) if isinstance(names, str) else names


def _ordered(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names)))
