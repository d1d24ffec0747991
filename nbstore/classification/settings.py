"""A classifier's settings: what may be asked for, and how it combines with what is stored."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from numbers import Real
from operator import attrgetter
from typing import Literal, NoReturn, Self, TypedDict, get_args

from nbstore import limits
from nbstore.classification.features import StoredExtractor
from nbstore.errors import ConflictError, LimitError, SettingError
from nbstore.options import Options
from nbstore.plugin import Method, registry
from nbstore.reading import Columns, given_label
from nbstore.storage.models import Settings
from nbstore.wording import setting

DEFAULT_METHOD = "weighted"
DEFAULT_SMOOTHING = "laplace"

Numbers = Literal["bins", "gaussian"]

_TAG_THRESHOLD = 0.5
_NOT_FOR_TAGS = ("method", "smoothing", "alpha", "prior_alpha", "temperature", "numbers", "pairs")

_RANGES = {
    "alpha": (1e-12, 1e12),
    "prior_alpha": (0, 1e12),
    "temperature": (0, 1e6),
    "threshold": (0, 1),
}


class ScoringSettings(TypedDict, total=False):
    """The keywords that say how counts are scored. `Classifier.classify` describes each."""

    method: str | None
    smoothing: str | None
    alpha: float | None
    prior_alpha: float | None
    temperature: float | None
    numbers: Numbers | None
    threshold: float | None


class QuerySettings(ScoringSettings, total=False):
    top: int | None
    explain: bool
    against: str | None
    priors: Mapping[str, float] | None


class ModelSettings(ScoringSettings, total=False):
    extractor: str | None
    pairs: bool | None
    tags: bool | None


def check_keywords(given: Mapping[str, object], allowed: type) -> None:
    """As Python would, if the signature spelt them out."""
    for name in given:
        if name not in allowed.__annotations__:
            choices = ", ".join(allowed.__annotations__)
            raise TypeError(f"Got an unexpected keyword argument {name!r}; choose from {choices}.")


@dataclass(frozen=True)
class ClassifierOptions(Options):
    """None leaves a setting as it is stored, or at its default."""

    method: str | None = None
    smoothing: str | None = None
    alpha: float | None = None
    prior_alpha: float | None = None
    temperature: float | None = None
    numbers: Numbers | None = None
    threshold: float | None = None

    # These decide what is counted, so the first ingestion fixes them.
    extractor: str | None = None
    pairs: bool | None = None

    def __post_init__(self) -> None:
        if self.numbers not in (None, *get_args(Numbers)):
            raise SettingError(f"Give {setting('numbers')} 'bins' or 'gaussian'.")
        for name in _RANGES:
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, in_range(name, value))

    def changes_method(self, base: "ClassifierOptions") -> bool:
        return self.method not in (None, base.method or DEFAULT_METHOD)

    def over(self, base: Self) -> Self:
        if self.changes_method(base):  # they were chosen for the other method's scores
            base = replace(base, temperature=None, threshold=None)
        return super().over(base)


_NAMES = tuple(each.name for each in fields(ClassifierOptions))


def in_range(name: str, value: float) -> float:
    least, most = _RANGES[name]
    if not isinstance(value, Real) or not least <= float(value) <= most:
        advice = f", or use {setting('smoothing', 'none')}" if name == "alpha" else ""
        raise SettingError(f"Give {setting(name)} a number from {least:g} to {most:g}{advice}.")
    return float(value)  # NumPy's numbers are not JSON


@dataclass(frozen=True)
class Tuned:
    """What `tune` fitted. An attribute or a class that came later is treated as the average one."""

    alpha: float | None = None
    """Tells a fitted alpha from a chosen one, which a change of method keeps."""

    weights: Mapping[str, float] = field(default_factory=dict)
    """By attribute."""

    scales: Mapping[str, float] = field(default_factory=dict)
    offsets: Mapping[str, float] = field(default_factory=dict)
    """Both by label."""

    precision: float | None = None
    threshold: float = 0.0
    """The one found for that precision, to tell it from one that was chosen since."""

    @classmethod
    def stored(cls, settings: Settings) -> Self:
        return cls(settings.get("tuned_alpha"), **settings.get("tuned", {}))

    def stored_in(self, settings: Settings) -> Settings:
        fitted = {name: part for name, part in asdict(self).items() if part and name != "alpha"}
        changed = {**settings, "tuned_alpha": self.alpha, "tuned": fitted or None}
        return {name: value for name, value in changed.items() if value is not None}

    def weights_of(self, attributes: list[str]) -> list[float]:
        return _or_average(self.weights, attributes, 1.0)

    def scales_of(self, labels: list[str]) -> list[float]:
        return _or_average(self.scales, labels, 1.0)

    def offsets_of(self, labels: list[str]) -> list[float]:
        return _or_average(self.offsets, labels, 0.0)

    def renamed(self, renamings: Mapping[str, str], labels: Collection[str]) -> Self:
        """After some of the labels were renamed. Of two classes merged, nothing has been fitted."""
        names = {given_label(old, labels): given_label(new) for old, new in renamings.items()}
        after = {label: names.get(label, label) for label in labels}
        origins = Counter(after.values())

        def moved(by_label: Mapping[str, float]) -> dict[str, float]:
            kept = (label for label in by_label if origins[after.get(label, "")] == 1)
            return {after[label]: by_label[label] for label in kept}

        return replace(self, scales=moved(self.scales), offsets=moved(self.offsets))


def _or_average(fitted: Mapping[str, float], names: list[str], untuned: float) -> list[float]:
    average = sum(fitted.values()) / len(fitted) if fitted else untuned
    return [fitted.get(name, average) for name in names]


# Scoring


def tuned_in_force(asked: ClassifierOptions, settings: Settings) -> Tuned:
    """What was fitted to one method's scores is of no use with another."""
    is_other_method = asked.changes_method(ClassifierOptions.stored(settings))
    return Tuned() if is_other_method else Tuned.stored(settings)


def in_force(asked: ClassifierOptions, settings: Settings, columns: Columns) -> ClassifierOptions:
    """The stored settings with those asked for on top, or an error if they do not suit."""
    stored = ClassifierOptions.stored(settings)
    _check_counting(asked, settings)
    for name in _NOT_FOR_TAGS if columns.tags else ():
        if getattr(asked.over(stored), name):
            refuse_for_tags(setting(name))
    if asked.changes_method(stored) and Tuned.stored(settings).alpha == stored.alpha:
        stored = replace(stored, alpha=None)
    options = asked.over(stored)
    method = find_method(options.method)
    kinds = set(columns.attributes.values())
    if asked.smoothing not in (None, DEFAULT_SMOOTHING) and not method.uses_smoother:
        registry.smoother(asked.smoothing)
        if "text" in kinds and "category" not in kinds:
            raise SettingError(
                f"The {method.name} method takes {setting('alpha')} but no other smoother; to use"
                f" {asked.smoothing!r}, add {setting('method', 'multinomial')}."
            )
    if options.alpha is not None or asked.smoothing:
        smoother = registry.smoother(options.smoothing or DEFAULT_SMOOTHING)
        if smoother.max_alpha and (options.alpha or 0) > smoother.max_alpha:
            raise SettingError(
                f"With the {smoother.name} smoother, give {setting('alpha')} at most"
                f" {smoother.max_alpha:g}."
            )
    needs_once = method.needs_features_once and "text" in kinds
    if needs_once and options.extractor and not _counts_once(options.extractor):
        raise SettingError(
            f"The {method.name} method needs features counted once per document, and the extractor"
            f" {options.extractor!r} repeats them; ingest a model with"
            f" {setting('extractor', method.extractor)}."
        )
    return options


def threshold_in_force(asked: ClassifierOptions, settings: Settings) -> float:
    threshold = asked.over(ClassifierOptions.stored(settings)).threshold
    usual = _TAG_THRESHOLD if stored_columns(settings).tags else 0.0
    return usual if threshold is None else threshold


def refuse_for_tags(thing: str) -> NoReturn:
    raise SettingError(f"{thing} does not apply to a model with tags.")


def find_method(name: str | None) -> Method:
    names = [each.name for each in registry.offered(Method)]  # type: ignore[type-abstract]
    if name not in (None, *names) and not registry.installed().faults:
        raise SettingError(
            f"There is no method {name!r}; install its plugin, or choose from {', '.join(names)}."
        )
    return registry.method(name or DEFAULT_METHOD)


def _counts_once(extractor: str) -> bool:
    return registry.extractor(extractor).once_per_document


# Counting


def counting_options(
    asked: ClassifierOptions, settings: Settings, columns: Columns, *, is_mail: bool
) -> ClassifierOptions:
    """The options of an ingestion, saying outright what it counts.

    If another process starts the same model differently meanwhile, `merge_settings` then objects.
    """
    options = in_force(asked, settings, columns)
    extractor = options.extractor
    if not extractor and "text" in columns.attributes.values():
        extractor = "email" if is_mail else find_method(options.method).extractor
    return replace(asked, extractor=extractor, pairs=bool(options.pairs))


def counting_settings(settings: Settings) -> Settings:
    """Those without which the counts cannot be understood or added to."""
    names = *StoredExtractor._fields, "bins", "pairs"
    return {name: settings[name] for name in names if name in settings}


def check_same_counting(stored: Settings, loaded: Settings) -> None:
    """Refuse to add a dump's counts to a model's unless both were counted alike."""
    ours, theirs = stored.get("extractor"), loaded.get("extractor")
    both, has_tags = (stored, loaded), stored_columns(stored).tags
    if ours and theirs and ours != theirs:
        difference = f"The dump was counted with the extractor {theirs!r}, the model with {ours!r}"
    elif all(map(_has_text, both)) and stored.get("folding") != loaded.get("folding"):
        difference = "Only one of the dump and the model began before text was folded"
    elif all(map(_has_text, both)) and StoredExtractor.of(stored) != StoredExtractor.of(loaded):
        difference = f"The dump and the model were counted with different versions of {ours!r}"
    elif all(_has_begun(each) or "pairs" in each for each in both) and (
        stored.get("pairs") != loaded.get("pairs")
    ):
        difference = "Only one of the dump and the model counts pairs of attributes"
    elif all(map(_has_begun, both)) and has_tags != stored_columns(loaded).tags:
        difference = "Only one of the dump and the model has tags"
    elif has_tags and not stored.get("aliases", {}).items() <= loaded.get("aliases", {}).items():
        difference = "The model has renamed tags that the dump has not"
    elif all(map(_has_numbers, both)) and stored.get("bins") != loaded.get("bins"):
        difference = "Only one of the dump and the model counts numbers in bins"
    else:
        return
    raise ConflictError(f"{difference}, so nothing was loaded; load it under another name.")


def _check_counting(asked: ClassifierOptions, settings: Settings) -> None:
    def refuse(name: str, how: str) -> SettingError:
        return SettingError(
            f"The model was counted {how}; leave {setting(name)} out, or ingest into another model."
        )

    if (extractor := settings.get("extractor")) and asked.extractor not in (None, extractor):
        how = f"with the extractor {extractor!r}, so it cannot use {asked.extractor!r}"
        raise refuse("extractor", how)
    has_pairs = "pairs" in settings
    if asked.pairs not in (None, has_pairs) and _has_begun(settings):
        raise refuse("pairs", f"{'with' if has_pairs else 'without'} pairs from its first record")


def _has_begun(settings: Settings) -> bool:
    return bool(stored_columns(settings).kinds)


def _has_text(settings: Settings) -> bool:
    return "text" in stored_columns(settings).kinds.values()


def _has_numbers(settings: Settings) -> bool:
    return "number" in stored_columns(settings).kinds.values()


# Storing


def merge_settings(asked: ClassifierOptions, columns: Columns, settings: Settings) -> Settings:
    """The settings to store after an ingestion or a `configure`."""
    columns = stored_columns(settings).merged(columns)
    options = in_force(asked, settings, columns)
    if options.pairs:
        _check_pairs(columns)
    merged = replace(options, pairs=options.pairs or None).as_dict()
    merged |= {name: value for name, value in settings.items() if name not in _NAMES}
    # Bins must hold every number or none, so a model that has numbers without bins stays so.
    if "number" in columns.kinds.values() and not _has_numbers(settings):
        merged["bins"] = True
    # Likewise, the first text fixes how all are extracted.
    has_begun_text = "extractor" in settings and _has_text(settings)
    if options.extractor and "text" in columns.kinds.values() and not has_begun_text:
        fixed = StoredExtractor.new(options.extractor)._asdict()
        merged = {name: value for name, value in (merged | fixed).items() if value is not None}
    return with_columns(tuned_in_force(asked, settings).stored_in(merged), columns)


def _check_pairs(columns: Columns) -> None:
    paired = sum(kind != "text" for kind in columns.attributes.values())
    if paired > limits.PAIRED_ATTRIBUTES:
        raise LimitError(
            f"Pairs are counted for at most {limits.PAIRED_ATTRIBUTES} categories and numbers, and"
            f" here are {paired}; leave some out with {setting('ignore')}, or use a model without"
            f" {setting('pairs')}."
        )


def without_scoring(settings: Settings) -> Settings:
    """With all that only reads the counts back at its default, except the method."""
    cleared = ("smoothing", "numbers", *_RANGES)
    return Tuned().stored_in({name: v for name, v in settings.items() if name not in cleared})


# Columns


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
    roles = attrgetter(
        "label", "id", "weight", "ignored", "missing", "row_ids", "where", "label_separator"
    )
    return roles(old) == roles(new) and added.issubset(new.inferred)
