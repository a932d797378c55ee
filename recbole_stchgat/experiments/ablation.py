"""The entries of an ablation: the paper's five variants, the re-ranker, and sweeps."""

from collections.abc import Mapping, Sequence
from typing import Any

from recbole_stchgat.errors import UserError
from recbole_stchgat.experiments.entries import Basis, Entry, check_same_rows
from recbole_stchgat.experiments.report.markup import setting_text
from recbole_stchgat.models.registry import model_name
from recbole_stchgat.settings.properties import read_properties
from recbole_stchgat.training.settings import parse_text

MODEL = "STCHGAT"


def ablation(basis: Basis, seeds: int, sweeps: Mapping[str, Sequence[Any]] | None) -> list[Entry]:
    """Each entry differs from the first, the whole network, in one setting."""
    if model_name(str(meant := basis.settings.get("model", MODEL))) != MODEL:
        raise UserError(f"Only {MODEL} can be ablated, not {meant}. Try `compare` or `tune`.")
    plan = read_properties("ablation")

    def entry(label: str, change: Mapping[str, Any], seeds: int, **facts: Any) -> Entry:
        return Entry(label, basis.request(MODEL, {"rerank": False, **change}), seeds, **facts)

    entries = [entry(MODEL, {}, seeds)]
    entries += [entry(label, {switch: False}, seeds) for label, switch in plan["variants"].items()]
    entries.append(entry(MODEL, {"rerank": True}, seeds, shows_network=False))
    for key, values in (plan["sweeps"] if sweeps is None else sweeps).items():
        tried = [entries[0].request.settings.get(key)]  # the whole network is in every sweep
        for value in values:
            point = entry(f"{key} = {setting_text(value)}", {key: value}, 1, sweep=key)
            if point.request.settings.get(key) not in tried:
                tried.append(point.request.settings[key])
                entries.append(point)
    check_same_rows(entries)
    return entries


def parse_sweeps(texts: Sequence[str]) -> dict[str, list[Any]]:
    """
    >>> parse_sweeps(["max_window=1,2", "negatives=512,~"]), parse_sweeps(["none"])
    ({'max_window': [1, 2], 'negatives': [512, None]}, {})
    """
    sweeps: dict[str, list[Any]] = {}
    for text in texts:
        key, _, listed = text.partition("=")
        values = parse_text(listed if listed.startswith("[") else f"[{listed}]")
        if values and isinstance(values, list):
            sweeps.setdefault(key.strip(), []).extend(values)
        elif text.lower() != "none":
            raise UserError(f"--sweep takes KEY=A,B,C or `none`, not '{text}'.")
    return sweeps
