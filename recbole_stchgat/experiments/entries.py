"""What an experiment is to run, checked before any work. Nothing here imports torch."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from recbole_stchgat.catalogue import MODELS, model_name, short_name
from recbole_stchgat.errors import UserError, did_you_mean
from recbole_stchgat.rules import check_setting
from recbole_stchgat.training.request import Request
from recbole_stchgat.training.settings import own_name, parse_text, run_defaults

_EXTRAS = {"recipe": {"recipe": True}, "rerank": {"rerank": True}, "paper": {}}
# These decide which prefixes are scored and how, so all the models of a report must share them.
_SHARED = (
    "data_path session_gap_minutes test_days min_item_clicks metrics topk "
    "USER_ID_FIELD ITEM_ID_FIELD TIME_FIELD"
).split()


@dataclass(frozen=True)
class Entry:
    """One model with one set of settings, to be run once per seed."""

    label: str
    request: Request
    seeds: int = 1
    sweep: str | None = None  # the setting that this entry varies, in an ablation's sweep
    shows_network: bool = True  # False if only its re-ranked result is of interest

    def requests(self) -> list[Request]:
        settings = self.request.settings
        seeds = ((settings["seed"] + number) % 2**32 for number in range(self.seeds))
        return [replace(self.request, settings=settings | {"seed": seed}) for seed in seeds]


@dataclass(frozen=True)
class Basis:
    """What the user gave for all the runs of an experiment."""

    dataset: str
    stage: str
    preset: str | None
    settings: Mapping[str, Any]

    def request(self, model: str, changes: Mapping[str, Any]) -> Request:
        settings = {**self.settings, **changes}
        return Request.checked(
            self.dataset, model, self.preset, (), settings, None, self.stage, overwrite=False
        )


def comparison(basis: Basis, names: Sequence[str], seeds: int) -> list[Entry]:
    """A name is `MODEL` or `MODEL+EXTRA+...`. A setting goes to every model that has it, and
    `MODEL.KEY` to that model alone."""
    named = [_parse(name) for name in names]
    models = [short_name(model) for model, _ in named]
    common, own = _sort_settings(basis.settings, models)
    entries: list[Entry] = []
    used: set[str] = set()
    for (model, extras), short in zip(named, models, strict=True):
        changes = own[short] | {k: v for extra in extras for k, v in _EXTRAS[extra].items()}
        count = changes.pop("seeds", seeds)
        count = check_setting("seeds", parse_text(str(count)), seeds)
        shared = _applicable(model, common, changes)
        used |= shared.keys()
        preset = "paper" if "paper" in extras else basis.preset if model == "STCHGAT" else None
        label = "+".join([short, *extras])
        request = replace(basis, settings=shared, preset=preset).request(model, changes)
        entries.append(Entry(label, request, count))
    if unused := {key: common[key] for key in common.keys() - used - {"recipe"}}:
        entries[0].request.with_settings(unused)  # refuses a misspelt one, as `train` would
    if basis.preset and "STCHGAT" not in models:
        raise UserError(f"The preset '{basis.preset}' is for STCHGAT, which is not among --models.")
    _check_comparable(entries)
    return entries


def scoped(file: Mapping[str, Any], overridden: Collection[str]) -> dict[str, Any]:
    """A settings file that names its model, as `tune` writes one, is for that model alone."""
    model = short_name(model_name(str(file["model"]))) + "." if "model" in file else ""
    return {
        key if key in _SHARED else f"{model}{key}": value
        for key, value in file.items()
        if key != "model" and key not in overridden
    }


def _parse(name: str) -> tuple[str, list[str]]:
    model, *extras = (part.strip() for part in name.split("+"))
    for extra in extras:
        if extra.lower() not in _EXTRAS:
            raise UserError(
                f"'+{extra}' in {name} is not understood. Choose from +{', +'.join(_EXTRAS)}."
            )
    return model_name(model), [extra.lower() for extra in extras]


def _sort_settings(
    settings: Mapping[str, Any], models: Sequence[str]
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    common: dict[str, Any] = {}
    own: dict[str, dict[str, Any]] = {model: {} for model in models}
    spelling = {model.lower(): model for model in models}
    for name, value in settings.items():
        model, dot, key = str(name).rpartition(".")
        if not dot:
            common[key] = value
        elif known := spelling.get(model.lower().replace("_", "")) or spelling.get(model.lower()):
            own[known][key] = value
        else:
            raise UserError(
                f"'{name}' is a setting for {model}, which is not among --models."
                f"{did_you_mean(model, models)}"
            )
    return common, own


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


def _check_comparable(entries: Sequence[Entry]) -> None:
    label, times = Counter(entry.label for entry in entries).most_common(1)[0]
    if times > 1:
        raise UserError(f"{label} is named twice in --models. Give each model once.")
    check_same_rows(entries)


def check_same_rows(entries: Sequence[Entry]) -> None:
    first = entries[0].request
    for key in [*_SHARED, "valid_share"] if first.stage == "valid" else _SHARED:
        for entry in entries:
            if entry.request.settings[key] != first.settings[key]:
                raise UserError(
                    f"{entry.label} and {entries[0].label} differ in {key}, so their figures "
                    "could not be compared. Give it one value for all."
                )
