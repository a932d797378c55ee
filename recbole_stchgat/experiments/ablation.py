"""The entries of an ablation: a model's variants, its re-ranker, and sweeps."""

from collections.abc import Mapping, Sequence
from typing import Any

from recbole_stchgat.errors import UserError
from recbole_stchgat.experiments.entries import Entry, Experiment, check_same_rows
from recbole_stchgat.models.registry import DEFAULT_MODEL
from recbole_stchgat.settings.properties import read_properties
from recbole_stchgat.settings.text import setting_text

Variants = Mapping[str, Mapping[str, Any]]  # for each name, the settings that it changes


def ablation(
    experiment: Experiment,
    seeds: int,
    sweeps: Mapping[str, Sequence[Any]] | None,
    model: str | type = DEFAULT_MODEL,
    variants: Variants | None = None,
) -> list[Entry]:
    """The first entry is the whole network. STC-HGAT has a plan, for when none is given."""

    def entry(label: str, change: Mapping[str, Any], seeds: int, **facts: Any) -> Entry:
        return Entry(label, experiment.run_of(model, {"rerank": False, **change}), seeds, **facts)

    given = experiment.run_of(model, {})
    name = given.model.short_name
    if given.model.name == DEFAULT_MODEL and variants is None:
        plan = read_properties("ablation")
        variants = {label: {switch: False} for label, switch in plan["variants"].items()}
        sweeps = plan["sweeps"] if sweeps is None else sweeps
    elif not (variants or sweeps):
        raise UserError(f"Say what to vary in {name}: give `variants`, `sweep` or both.")

    entries = [entry(name, {}, seeds)]
    for label, change in (variants or {}).items():
        entries.append(entry(label, change, seeds))
        if label == name or entries[-1].spec == entries[0].spec:
            raise UserError(f"The variant '{label}' must differ from {name} in name and settings.")
    if given.settings.ranking.rerank or name == DEFAULT_MODEL:
        entries.append(entry(name, {"rerank": True}, seeds, shows_network=False))
    for key, values in (sweeps or {}).items():
        tried = [entries[0].spec.settings.values.get(key)]  # the whole network is in every sweep
        for value in values:
            point = entry(f"{key} = {setting_text(value)}", {key: value}, 1, sweep=key)
            if point.spec.settings.values.get(key) not in tried:
                tried.append(point.spec.settings.values[key])
                entries.append(point)
    check_same_rows(entries)
    return entries
