"""The entries of a comparison, from the models and settings that a user gave."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

from recbole_stchgat.errors import UserError, check_count, did_you_mean
from recbole_stchgat.experiments.entries import Entry, Experiment, check_same_rows
from recbole_stchgat.models.registry import find_model
from recbole_stchgat.models.spec import ModelSpec
from recbole_stchgat.settings.gather import defaults_given, own_name
from recbole_stchgat.settings.models import short_name
from recbole_stchgat.settings.properties import PRESETS, read_properties
from recbole_stchgat.settings.schema import Mark
from recbole_stchgat.settings.settings import RUN_SCHEMAS
from recbole_stchgat.settings.text import parse_text

Models = str | Sequence[str | type]  # a text may hold several, with commas between
_SWITCHES = ("recipe", "rerank")
_EXTRAS = (*_SWITCHES, *PRESETS)


@dataclass(frozen=True)
class _Variant:
    """`MODEL` or `MODEL+EXTRA+...`, perhaps after `NAME=`."""

    model: ModelSpec
    extras: list[str]
    name: str = ""

    @classmethod
    def parse(cls, given: str | type) -> Self:
        if not isinstance(given, str):
            return cls(find_model(given), [])
        name, _, rest = given.rpartition("=")
        model, *extras = (part.strip() for part in rest.split("+"))
        for extra in extras:
            if extra.lower() not in _EXTRAS:
                raise UserError(
                    f"'+{extra}' in {given} is not understood. Choose from +{', +'.join(_EXTRAS)}."
                )
        return cls(find_model(model), [extra.lower() for extra in extras], name.strip())

    @property
    def label(self) -> str:
        return self.name or "+".join([self.model.short_name, *self.extras])

    def is_named(self, scope: str) -> bool:
        return bool(self.name) and _plain(scope) == _plain(self.name)

    def is_within(self, scope: str) -> bool:
        """`STAMP` covers `STAMP+recipe` and `small=STAMP`, but not the other way round."""
        model, *extras = _plain(scope).split("+")
        is_kind = model == _plain(self.model.short_name) and set(extras) <= set(self.extras)
        return is_kind or self.is_named(scope)


def comparison(experiment: Experiment, models: Models, seeds: int) -> list[Entry]:
    """A setting goes to every model that has it, and `NAME.KEY` to that model alone."""
    variants, given = [_Variant.parse(model) for model in _listed(models)], experiment.settings
    if not variants:
        raise UserError("`models` names no model. Give, for example, `models='STCHGAT,STAMP'`.")
    common = {key: value for key, value in given.items() if "." not in str(key)}
    scopes = [(*str(k).rsplit(".", 1), v) for k, v in given.items() if k not in common]
    for scope, key, _ in scopes:
        if not any(variant.is_within(scope) for variant in variants):
            raise UserError(
                f"'{key}' is given for {scope}, which is not among `models`."
                f"{did_you_mean(scope, (variant.label for variant in variants))}"
            )
    presets = _presets(experiment.preset, variants)

    entries, unused = [], common.keys() - {"recipe"}
    for variant, preset in zip(variants, presets, strict=True):
        own = {key: value for scope, key, value in scopes if variant.is_within(scope)}
        own |= {key: value for scope, key, value in scopes if variant.is_named(scope)}
        own |= {extra: True for extra in variant.extras if extra in _SWITCHES}
        count = check_count("seeds", parse_text(str(own.pop("seeds", seeds))))
        shared = _applicable(variant.model, common, own)
        unused -= shared.keys()
        spec = replace(experiment, settings=shared, preset=preset).run_of(variant.model, own)
        entries.append(Entry(variant.label.replace("+rerank", ""), spec, count))
    entries[0].spec.with_settings(**{key: common[key] for key in unused})  # refuses a misspelling
    _check_distinct(entries, variants)
    check_same_rows(entries)
    return [part for entry in entries for part in _one_row_per_network(entry, entries)]


def scoped(file: Mapping[str, Any], overridden: Collection[str]) -> dict[str, Any]:
    """A settings file that names its model, as `tune` writes one, is for that model alone."""
    scope = ""
    if "model" in file:
        scope = short_name(str(file["model"])) + ("+recipe." if file.get("recipe") is True else ".")
    shared = {key for schema in RUN_SCHEMAS for key, mark in schema.marks() if mark is Mark.SHARED}
    return {
        key if key in shared else f"{scope}{key}": value
        for key, value in file.items()
        if key != "model" and key not in overridden
    }


def dataset_names(given: str | Sequence[str]) -> list[str]:
    """
    >>> dataset_names("a, b,a"), dataset_names(["a,b"])
    (['a', 'b'], ['a,b'])
    """
    names = [name.strip() for name in given.split(",")] if isinstance(given, str) else given
    if not isinstance(names, list | tuple) or not names:
        raise UserError("`dataset` is the name of a data set, or a list of names.")
    return list(dict.fromkeys(names))


def _listed(models: Models) -> Iterator[str | type]:
    for given in [models] if isinstance(models, str | type) else models:
        yield from filter(str.strip, given.split(",")) if isinstance(given, str) else [given]


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _presets(for_all: str | None, variants: Sequence[_Variant]) -> list[str | None]:
    """Each variant's own preset or else, if it is for that model, the experiment's."""
    meant = read_properties(for_all)["model"] if for_all in PRESETS else None
    if meant and all(variant.model.name != meant for variant in variants):
        raise UserError(f"The preset '{for_all}' is for {meant}, which is not among `models`.")
    return [
        next(
            (extra for extra in variant.extras if extra in PRESETS),
            for_all if meant in (None, variant.model.name) else None,
        )
        for variant in variants
    ]


def _applicable(
    model: ModelSpec, common: Mapping[str, Any], changes: Mapping[str, Any]
) -> dict[str, Any]:
    """A user's own class may read any setting, so it gets them all."""
    known = defaults_given(model, {**common, **changes})
    return {
        key: value
        for key, value in common.items()
        if own_name(key, known) in known or (model.is_users_own and key != "recipe")
    }


def _check_distinct(entries: Sequence[Entry], variants: Sequence[_Variant]) -> None:
    for (one, first), (other, second) in combinations(zip(entries, variants, strict=True), 2):
        if first.label == second.label:
            raise UserError(
                f"{first.label} is named twice in `models`. Give each model once, "
                "or name a variant as NAME=MODEL."
            )
        if one.spec == other.spec:
            raise UserError(
                f"{first.label} and {second.label} come to the same settings. Leave one out, or "
                "give a setting to one alone, with a key such as MODEL+recipe.KEY or NAME.KEY."
            )


def _one_row_per_network(entry: Entry, entries: Sequence[Entry]) -> Iterator[Entry]:
    """At validation, a re-ranked run's network has not learned from the ranker's sessions. To
    meet the other networks on equal terms, it is run once more without the ranker."""
    spec = entry.spec
    alone = replace(spec, settings=spec.settings.replace(rerank=False))
    if alone == spec:
        yield entry
    elif any(other.spec == alone for other in entries):
        yield replace(entry, shows_network=False)
    elif spec.stage == "valid":
        yield from (replace(entry, spec=alone), replace(entry, shows_network=False))
    else:
        yield entry
