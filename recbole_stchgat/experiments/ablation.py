"""The entries of an ablation: the paper's five variants, the re-ranker, and sweeps."""

from collections.abc import Mapping, Sequence
from typing import Any

from recbole_stchgat.errors import UserError
from recbole_stchgat.experiments.entries import Entry, Experiment, check_same_rows
from recbole_stchgat.models.registry import DEFAULT_MODEL
from recbole_stchgat.settings.properties import read_properties
from recbole_stchgat.settings.text import setting_text


def ablation(
    experiment: Experiment, seeds: int, sweeps: Mapping[str, Sequence[Any]] | None
) -> list[Entry]:
    """Each entry differs from the first, the whole network, in one setting."""
    meant = str(experiment.settings.get("model", DEFAULT_MODEL))
    if meant.upper().replace("-", "") != DEFAULT_MODEL:
        raise UserError(f"Only {DEFAULT_MODEL} can be ablated, not {meant}. Try compare or tune.")
    plan = read_properties("ablation")

    def entry(label: str, change: Mapping[str, Any], seeds: int, **facts: Any) -> Entry:
        return Entry(
            label, experiment.run_of(DEFAULT_MODEL, {"rerank": False, **change}), seeds, **facts
        )

    entries = [entry(DEFAULT_MODEL, {}, seeds)]
    entries += [entry(label, {switch: False}, seeds) for label, switch in plan["variants"].items()]
    entries.append(entry(DEFAULT_MODEL, {"rerank": True}, seeds, shows_network=False))
    for key, values in (plan["sweeps"] if sweeps is None else sweeps).items():
        tried = [entries[0].spec.settings.values.get(key)]  # the whole network is in every sweep
        for value in values:
            point = entry(f"{key} = {setting_text(value)}", {key: value}, 1, sweep=key)
            if point.spec.settings.values.get(key) not in tried:
                tried.append(point.spec.settings.values[key])
                entries.append(point)
    check_same_rows(entries)
    return entries
