"""The entries of a comparison, from the names and settings that a user gave."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

from recbole_stchgat.errors import UserError, did_you_mean
from recbole_stchgat.experiments.entries import SHARED, Basis, Entry, check_same_rows
from recbole_stchgat.models.registry import MODELS, model_name, short_name
from recbole_stchgat.settings.rules import check_setting
from recbole_stchgat.training.settings import own_name, parse_text, run_defaults

_SWITCHES = ("recipe", "rerank")
_EXTRAS = (*_SWITCHES, "paper")


@dataclass(frozen=True)
class _Name:
    """`MODEL`, or `MODEL+EXTRA+...`."""

    model: str
    extras: list[str]

    @classmethod
    def parse(cls, text: str) -> Self:
        model, *extras = (part.strip() for part in text.split("+"))
        for extra in extras:
            if extra.lower() not in _EXTRAS:
                raise UserError(
                    f"'+{extra}' in {text} is not understood. Choose from +{', +'.join(_EXTRAS)}."
                )
        return cls(model_name(model), [extra.lower() for extra in extras])

    @property
    def label(self) -> str:
        return "+".join([short_name(self.model), *self.extras])

    def is_within(self, scope: str) -> bool:
        """`STAMP` covers `STAMP+recipe`, but not the other way round."""
        model, *extras = scope.lower().replace("_", "").split("+")
        is_same = model == short_name(self.model).lower().replace("_", "")
        return is_same and set(extras) <= set(self.extras)


def comparison(basis: Basis, texts: Sequence[str], seeds: int) -> list[Entry]:
    """A setting goes to every model that has it, and `NAME.KEY` to that model alone."""
    names = [_Name.parse(text) for text in texts]
    common = {key: value for key, value in basis.settings.items() if "." not in str(key)}
    scopes = [(*str(k).rsplit(".", 1), v) for k, v in basis.settings.items() if k not in common]
    for scope, key, _ in scopes:
        if not any(name.is_within(scope) for name in names):
            raise UserError(
                f"'{key}' is given for {scope}, which is not among --models."
                f"{did_you_mean(scope, (name.label for name in names))}"
            )
    if basis.preset and "STCHGAT" not in (name.model for name in names):
        raise UserError(f"The preset '{basis.preset}' is for STCHGAT, which is not among --models.")

    entries, unused = [], common.keys() - {"recipe"}
    for name in names:
        own = {key: value for scope, key, value in scopes if name.is_within(scope)}
        own |= {extra: True for extra in name.extras if extra in _SWITCHES}
        count = check_setting("seeds", parse_text(str(own.pop("seeds", seeds))), seeds)
        shared = _applicable(name.model, common, own)
        unused -= shared.keys()
        preset = basis.preset if name.model == "STCHGAT" else None
        preset = "paper" if "paper" in name.extras else preset
        request = replace(basis, settings=shared, preset=preset).request(name.model, own)
        entries.append(Entry(name.label.replace("+rerank", ""), request, count))
    entries[0].request.with_settings({key: common[key] for key in unused})  # refuses a misspelling
    _check_distinct(entries, names)
    check_same_rows(entries)
    return [part for entry in entries for part in _one_row_per_network(entry, entries)]


def scoped(file: Mapping[str, Any], overridden: Collection[str]) -> dict[str, Any]:
    """A settings file that names its model, as `tune` writes one, is for that model alone."""
    scope = ""
    if "model" in file:
        scope = short_name(model_name(str(file["model"])))
        scope += "+recipe." if file.get("recipe") is True else "."
    return {
        key if key in SHARED else f"{scope}{key}": value
        for key, value in file.items()
        if key != "model" and key not in overridden
    }


def _applicable(
    model: str, common: Mapping[str, Any], changes: Mapping[str, Any]
) -> dict[str, Any]:
    """A user's own class may read any setting, so it gets all but those of the recipe."""
    known = run_defaults(model, {**common, **changes})
    takes_any = model not in MODELS
    return {
        key: value
        for key, value in common.items()
        if own_name(key, known) in known
        or (takes_any and key not in ("recipe", "item_learning_rate"))
    }


def _check_distinct(entries: Sequence[Entry], names: Sequence[_Name]) -> None:
    for (one, first), (other, second) in combinations(zip(entries, names, strict=True), 2):
        if first.label == second.label:
            raise UserError(f"{first.label} is named twice in --models. Give each model once.")
        if one.request == other.request:
            raise UserError(
                f"{first.label} and {second.label} come to the same settings. Leave one out, or "
                "give a setting to one alone, as --MODEL+recipe.KEY=VALUE."
            )


def _one_row_per_network(entry: Entry, entries: Sequence[Entry]) -> Iterator[Entry]:
    """At validation, a re-ranked run's network has not learned from the head's sessions. To meet
    the other networks on equal terms, it is run once more without the head."""
    request = entry.request
    alone = replace(request, settings=request.settings | {"rerank": False})
    if alone == request:
        yield entry
    elif any(other.request == alone for other in entries):
        yield replace(entry, shows_network=False)
    elif request.stage == "valid":
        yield from (replace(entry, request=alone), replace(entry, shows_network=False))
    else:
        yield entry
