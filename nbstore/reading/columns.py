"""The roles of a model's columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from nbstore.errors import SettingError
from nbstore.read_options import Where, conditions, role_flag, role_option
from nbstore.reading.numbers import as_whole
from nbstore.reading.rows import PLAIN, Expected, column_key
from nbstore.reading.values import as_category, to_cell
from nbstore.records import TEXT, Kind
from nbstore.text import clean, clean_name
from nbstore.wording import setting

LABEL = "label"
ID = "id"

# A workbook's error cells are empty, and these are what they become in its CSV.
_SPREADSHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!")
_FLAGS = ("infer_rest", "row_ids", "keep_last", "tags", "label_separator")

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Columns:
    """Which column is the label, the id, the weight or an attribute. Names are in lower case.

    Make one with `Columns.stated`. `Classifier.columns` gives those that a model has stored.
    """

    label: str | None = None

    id: str | tuple[str, ...] | None = None
    """A tuple where several columns make the id together."""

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

    infer_rest: bool = False
    row_ids: bool = False
    keep_last: bool = False
    tags: bool = False
    label_separator: str | None = None

    where: Mapping[str, list[str]] = field(default_factory=dict)
    """By column, the values of which a row needs one to be learned."""

    @classmethod
    def stated(
        cls,
        label: str | None = None,
        id: Names = None,
        weight: str | None = None,
        text: Names = (),
        category: Names = (),
        number: Names = (),
        ignore: Names = (),
        missing: Names = (),
        infer_rest: bool = False,
        row_ids: bool = False,
        keep_last: bool = False,
        where: Where = None,
        tags: bool = False,
        label_separator: str | None = None,
    ) -> Self:
        """Give columns their roles. Those left out are inferred, unless there is a text.

        Args:
            label: The column of labels, if it is not `label`.
            id: The column of ids, or several that make an id together.
            weight: The column that says how many times each row counts.
            text: A column of text, or several. The next four also take one or several.
            category: Columns whose values are compared whole.
            number: Columns of measurements or amounts.
            ignore: Columns to leave out.
            missing: Cells that mean "no value", in any column.
            infer_rest: Use the unnamed columns even beside a text.
            row_ids: Make each row's id of all its cells, so that overlapping exports count once.
            keep_last: Files are logs of changes: of the rows with one id, the last stands.
            where: Learn only the rows that match: `{"answer": "accept"}`, where a value may be a
                list of choices, or `"answer=accept"`, or several of those.
            tags: A record has any number of labels. The first ingestion fixes it.
            label_separator: What separates the tags in a cell. It implies `tags`.

        >>> columns = Columns.stated(id=["Date", "Ref"], text="Payee", number="Amount")
        >>> columns.id, columns.kinds
        (('date', 'ref'), {'payee': 'text', 'amount': 'number'})
        """
        roles: dict[str, str] = {}

        def claim(role: str, given: Names) -> list[str]:
            names = _keys(given)
            for name in names:
                if roles.setdefault(name, role) != role:
                    raise SettingError(
                        f"Column {name!r} is given to both {role_option(roles[name])} and"
                        f" {role_option(role)}; choose one."
                    )
            return names

        # One part of an id, such as a payee, may well be an attribute too.
        ids = tuple(_keys(id))
        if ids and row_ids:
            raise SettingError(f"Give only one of {role_option('id')} and {role_flag('row_ids')}.")
        if label_separator == "":
            raise SettingError(f"Give {role_option('label_separator')} a mark, such as a comma.")
        wanted = sorted((_keys(n)[0], as_category(to_cell(v))) for n, v in conditions(where))
        by_kind: dict[Kind, Names] = {"text": text, "category": category, "number": number}
        return cls(
            label=min(claim("label", label), default=None),
            id=ids if len(ids) > 1 else min(claim("id", ids), default=None),
            weight=min(claim("weight", weight), default=None),
            kinds={name: kind for kind in by_kind for name in sorted(claim(kind, by_kind[kind]))},
            ignored=_ordered(claim("ignore", ignore)),
            missing=_ordered(clean(cell).strip() for cell in _several(missing)),
            infer_rest=infer_rest,
            row_ids=row_ids,
            keep_last=keep_last,
            tags=tags or bool(label_separator),
            label_separator=label_separator,
            where={name: [v for n, v in wanted if n == name] for name, _ in wanted},
        )

    def merged(self, other: "Columns") -> "Columns":
        """Both sets of roles. Where they may differ, `other` is the later word."""
        for name, kind in other.kinds.items():
            if self.kinds.get(name, kind) != kind:
                raise SettingError(
                    f"The model holds {name!r} as {self.kinds[name]}, so it cannot be {kind};"
                    " use another model, or drop this one and ingest again."
                )
        if other.tags and self.kinds and not self.tags:
            raise SettingError(
                f"The model began with one label for each record; leave {setting('tags')} out, or"
                " use another model."
            )
        stated = self._stated | other._stated
        is_same_id = set(other.id_columns) == set(self.id_columns)  # Their first order stands.
        flags: dict[str, Any] = {n: getattr(other, n) or getattr(self, n) for n in _FLAGS}
        merged = Columns(
            label=other.label or self.label,
            id=self.id if is_same_id else other.id or (None if other.row_ids else self.id),
            weight=other.weight or self.weight,
            kinds=dict(sorted({**self.kinds, **other.kinds}.items())),
            ignored=_ordered(set(self.ignored).difference(other.attributes).union(other.ignored)),
            missing=_ordered(self.missing + other.missing),
            inferred=_ordered(set(self.inferred + other.inferred) - stated),
            numerals=_ordered(set(self.numerals + other.numerals) - stated),
            where={n: v for n, v in self.where.items() if n not in other.ignored} | {**other.where},
            **flags,
        )
        for role in ("label", "id", "weight"):
            if (name := getattr(merged, role)) in merged.attributes:
                raise SettingError(
                    f"Column {name!r} cannot be both the model's {role} and one of its attributes;"
                    " use another model, or drop this one and ingest again."
                )
        return merged

    def to_json(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in self.__dataclass_fields__}
        plain |= {name: list(value) for name, value in plain.items() if isinstance(value, tuple)}
        plain["kinds"] = dict(sorted(self.kinds.items()))
        return {n: value for n, value in plain.items() if value or n not in (*_FLAGS, "where")}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        tuples = {name: tuple(value) for name, value in data.items() if isinstance(value, list)}
        return cls(**{n: v for n, v in {**data, **tuples}.items() if n in cls.__dataclass_fields__})

    def attribute(self, name: str) -> str | None:
        """The attribute that a name means, however it was typed."""
        name = column_key(name)
        return name if name in self.attributes else None

    def has_role(self, name: str) -> bool:
        return column_key(name) in self.used

    def keys_of(self, names: tuple[str, ...]) -> list[str]:
        """A row's names as the model knows them."""
        return [self.text_attribute or TEXT] if names is PLAIN else list(map(column_key, names))

    def expected(self, *, labelled: bool = False, querying: bool = False) -> Expected:
        # Columns that are named 1, 2, 3 would be found in many a row of data.
        names = frozenset(name for name in self.used | {LABEL, TEXT} if not name.isdecimal())
        label = (self.label or LABEL) if labelled else None
        return Expected(names, label, querying, self.inferred, self.tags and labelled)

    @property
    def id_columns(self) -> tuple[str, ...]:
        return tuple(_several(self.id))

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
        has_text = any(self.attributes.get(name) == "text" for name in self._stated)
        return has_text and not self.infer_rest

    @cached_property
    def named(self) -> frozenset[str]:
        """Every column that has a role."""
        names = (self.label, *self.id_columns, self.weight, *self.kinds, *self.ignored)
        return frozenset(filter(None, names))

    @cached_property
    def used(self) -> frozenset[str]:
        """Also those that only choose rows."""
        return self.named.union(self.where)

    @cached_property
    def blanks(self) -> frozenset[str]:
        """Every cell that means "no value"."""
        return frozenset(
            ("", "?", *_SPREADSHEET_ERRORS, *self.missing, *map(as_whole, self.missing))
        )

    @property
    def _stated(self) -> set[str]:
        return set(self.kinds).difference(self.inferred)


def _several(names: Names) -> Iterable[str]:
    """Take a lone name as itself, not as its letters."""
    if names is None:
        return ()
    return (names,) if isinstance(names, str) else names


def _keys(names: Names) -> list[str]:
    keys = (column_key(clean_name(str(name), "column name")) for name in _several(names))
    return list(dict.fromkeys(keys))


def _ordered(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names)))
