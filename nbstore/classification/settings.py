"""A classifier's settings: what may be asked for, and how it combines with what is stored."""

from dataclasses import dataclass, fields, replace
from numbers import Real
from operator import attrgetter
from typing import Any, Self

from nbstore.errors import SettingError
from nbstore.plugin import registry
from nbstore.reading import Columns
from nbstore.storage.models import Settings

DEFAULT_EXTRACTORS = {
    "weighted": "bigrams",
    "multinomial": "words",
    "complement": "words",
    "bernoulli": "word-set",
}
"""By method."""

DEFAULT_METHOD = "weighted"
DEFAULT_SMOOTHING = "laplace"

TUNED_ALPHA = "tuned_alpha"
"""The setting that tells a fitted alpha from a chosen one."""

_RANGES = {"alpha": (1e-12, 1e12), "prior_alpha": (0, 1e12), "temperature": (0, 1e6)}


@dataclass(frozen=True)
class ClassifierOptions:
    """None leaves a setting as it is stored, or at its default."""

    method: str | None = None
    smoothing: str | None = None
    alpha: float | None = None
    prior_alpha: float | None = None
    temperature: float | None = None
    extractor: str | None = None

    def __post_init__(self) -> None:
        if self.method not in (None, *DEFAULT_EXTRACTORS):
            raise SettingError(
                f"There is no method {self.method!r}; choose from {', '.join(DEFAULT_EXTRACTORS)}."
            )
        for name, (least, most) in _RANGES.items():
            if (value := getattr(self, name)) is None:
                continue
            if not isinstance(value, Real) or not least <= float(value) <= most:
                advice = ", or use --smoothing none" if name == "alpha" else ""
                option = name.replace("_", "-")
                raise SettingError(f"Give --{option} a number from {least:g} to {most:g}{advice}.")
            object.__setattr__(self, name, float(value))  # NumPy's numbers are not JSON

    @classmethod
    def given(cls, options: dict[str, Any]) -> Self:
        for name in options.keys() - _NAMES:
            raise SettingError(f"There is no option {name!r}; choose from {', '.join(_NAMES)}.")
        return cls(**options)

    @classmethod
    def stored(cls, settings: Settings) -> Self:
        return cls(**{name: settings.get(name) for name in _NAMES})

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name in _NAMES if (value := getattr(self, name)) is not None}

    def changes_method(self, base: "ClassifierOptions") -> bool:
        return self.method not in (None, base.method or DEFAULT_METHOD)

    def over(self, base: "ClassifierOptions") -> "ClassifierOptions":
        """These options, and the base's where these say nothing."""
        if self.changes_method(base):
            base = replace(base, temperature=None)  # it was fitted to the other method's scores
        return replace(base, **self.as_dict())


_NAMES = tuple(field.name for field in fields(ClassifierOptions))


def stored_columns(settings: Settings) -> Columns:
    return Columns.from_json(settings.get("columns", {}))


def earlier_columns(settings: Settings) -> list[Columns]:
    """The other roles that the model's files may have been read with."""
    return [Columns.from_json(each) for each in settings.get("earlier_columns", ())]


def with_columns(settings: Settings, columns: Columns, *replaced: Columns) -> Settings:
    """Store the roles, and remember those that would read a known file differently."""
    earlier = earlier_columns(settings)
    for each in (stored_columns(settings), *replaced):
        if each.kinds and each not in earlier and not _reads_alike(each, columns):
            earlier.append(each)
    history = {"earlier_columns": [each.to_json() for each in earlier]} if earlier else {}
    return {**settings, "columns": columns.to_json(), **history}


def _reads_alike(old: Columns, new: Columns) -> bool:
    """A newly inferred attribute does not matter: it had no value in the files before."""
    added = new.attributes.keys() - old.attributes.keys()
    roles = attrgetter("label", "id", "weight", "ignored", "missing")
    return roles(old) == roles(new) and added.issubset(new.inferred)


def in_force(asked: ClassifierOptions, settings: Settings, columns: Columns) -> ClassifierOptions:
    """The stored settings with those asked for on top, or an error if they do not suit."""
    stored = ClassifierOptions.stored(settings)
    if stored.extractor and asked.extractor not in (None, stored.extractor):
        raise SettingError(
            f"The model was counted with the extractor {stored.extractor!r}, so it cannot use"
            f" {asked.extractor!r}; leave --extractor out, or ingest into another --model."
        )
    if asked.changes_method(stored) and settings.get(TUNED_ALPHA) == stored.alpha:
        stored = replace(stored, alpha=None)  # like the temperature, it was fitted to one method
    options = asked.over(stored)
    method = options.method or DEFAULT_METHOD
    kinds = set(columns.attributes.values())
    if asked.smoothing not in (None, DEFAULT_SMOOTHING) and method != "multinomial":
        registry.smoother(asked.smoothing)
        if "text" in kinds and "category" not in kinds:
            raise SettingError(
                f"The {method} method takes --alpha but no other smoother; to use"
                f" {asked.smoothing!r}, add --method multinomial."
            )
    if options.alpha is not None or asked.smoothing:
        smoother = registry.smoother(options.smoothing or DEFAULT_SMOOTHING)
        if smoother.max_alpha and (options.alpha or 0) > smoother.max_alpha:
            raise SettingError(
                f"Give the {smoother.name} smoother an --alpha of at most {smoother.max_alpha:g}."
            )
    needs_sets = method == "bernoulli" and "text" in kinds
    if (
        needs_sets
        and options.extractor
        and not registry.extractor(options.extractor).once_per_document
    ):
        raise SettingError(
            f"The bernoulli method needs features counted once per document, and the extractor"
            f" {options.extractor!r} repeats them; ingest a model with --extractor word-set."
        )
    return options


def merge_settings(asked: ClassifierOptions, columns: Columns, settings: Settings) -> Settings:
    """The settings to store after an ingestion or a `configure`."""
    columns = stored_columns(settings).merged(columns)
    options = in_force(asked, settings, columns)
    others = {name: value for name, value in settings.items() if name not in _NAMES}
    return with_columns({**options.as_dict(), **others}, columns)


def without_smoothing(settings: Settings) -> Settings:
    """With the smoother, the alphas and the temperature back at their defaults."""
    return {name: value for name, value in settings.items() if name not in ("smoothing", *_RANGES)}


def extractor_for(
    asked: ClassifierOptions, settings: Settings, columns: Columns, *, is_mail: bool
) -> str | None:
    """The extractor that an ingestion counts with. The first text fixes it for good."""
    options = in_force(asked, settings, columns)
    if options.extractor or "text" not in columns.attributes.values():
        return options.extractor
    return "email" if is_mail else DEFAULT_EXTRACTORS[options.method or DEFAULT_METHOD]
