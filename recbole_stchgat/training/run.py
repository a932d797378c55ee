"""One run, from settings to `result.json`."""

import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import Any

from recbole_stchgat import __version__
from recbole_stchgat.errors import Interrupted, UserError, explaining_permissions
from recbole_stchgat.evaluation.processes import ProcessGroup, join_processes
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.models.hardware import cpu_threads, keep_freed_memory, peak_rss_mb
from recbole_stchgat.models.registry import caveat
from recbole_stchgat.storage.datasets import load_split
from recbole_stchgat.storage.files import nearest_existing
from recbole_stchgat.storage.models import save_model
from recbole_stchgat.training import output as out
from recbole_stchgat.training.protocol import Choice, Protocol
from recbole_stchgat.training.request import DEFAULT_DATASET, Request

RESULT_FORMAT = 1


@explaining_permissions()
def run(
    dataset: str = DEFAULT_DATASET,
    model: str | type = "STCHGAT",
    *,
    preset: str | None = None,
    config_files: Sequence[str | PathLike[str]] = (),
    config_dict: Mapping[str, Any] | None = None,
    output: str | PathLike[str] | None = None,
    stage: str = "test",
    overwrite: bool = False,
) -> dict[str, Any]:
    """Train and evaluate a model as `stchgat train` does, and return what `result.json` holds.

    If `output` holds an unfinished run with the same settings and data, that run is resumed.
    Anything that the caller can mend raises `UserError`.
    """
    return execute_run(
        Request.checked(dataset, model, preset, config_files, config_dict, output, stage, overwrite)
    )


def execute_run(request: Request) -> dict[str, Any]:
    started = perf_counter()
    keep_freed_memory()
    config = RunConfig(request.model, request.dataset, request.settings)
    with cpu_threads(config["threads"]), join_processes(config["device"]) as group:
        split = load_split(request.dataset, request.settings)
        identity = request.identity(split.fingerprint)
        loading = perf_counter() - started
        existed = nearest_existing(request.output or out.DEFAULT_PARENT)
        folder = group.on_main(lambda: out.claim(request.output, identity, request.overwrite))
        cache = Path(request.settings["data_path"]) / ".topics"
        protocol = Protocol(config, split, group, folder / out.UNFINISHED, cache)
        protocol.seconds["prepare"] += loading
        try:
            return _follow(protocol, request, group, folder, started)
        except UserError:
            if group.is_main:
                out.give_up(folder, existed)
            raise
        except KeyboardInterrupt:
            raise Interrupted(
                f"Interrupted. To resume from the last finished epoch, repeat the command; "
                f"its output folder is {folder}."
            ) from None


def _follow(
    protocol: Protocol, request: Request, group: ProcessGroup, folder: Path, started: float
) -> dict[str, Any]:
    split, settings, test = protocol.split, request.settings, None
    choice = protocol.validate()
    if request.stage == "deploy":
        protocol.refit(split.train.followed_by(split.test).in_order(), choice.epochs)
    elif request.stage == "test":
        if settings["refit"]:
            protocol.refit(split.train, choice.epochs)
        test = protocol.test(choice.head)

    def store() -> dict[str, Any]:
        save_model(folder / out.MODEL, protocol.model, protocol.train, choice.head, settings)
        (test or choice.valid).rankings.write(folder / out.RANKS)
        result = {
            "format": RESULT_FORMAT,
            "model": request.model,
            "label": request.model + caveat(request.model, split.train.has_times),
            "dataset": request.dataset,
            "seed": settings["seed"],
            "stage": request.stage,
            "output": str(folder),
            "test": test and test.final,
            "test_network": test and test.network,
            "unknown_test_targets": test and test.unknown_targets,
            **_facts(protocol, choice),
        }
        result["seconds"]["total"] = perf_counter() - started
        out.finish(folder, {"model": request.model} | settings, result)
        return result

    return group.on_main(store)


def _facts(protocol: Protocol, choice: Choice) -> dict[str, Any]:
    train, valid, test = protocol.split.train, protocol.slices.valid, protocol.split.test
    libraries = ("recbole", "torch", "numpy", "scikit-learn")
    return {
        "valid": choice.valid.final,
        "valid_network": choice.valid.network,
        "unknown_valid_targets": choice.valid.unknown_targets,
        "reranked": choice.head is not None,
        "best_epoch": choice.epochs,
        "curve": choice.curve,
        "prefixes": {
            "train": train.prefix_count - valid.prefix_count,
            "valid": valid.prefix_count,
            "test": test.prefix_count,
        },
        "items": protocol.train.item_num - 1,
        "parameters": sum(weight.numel() for weight in protocol.model.parameters()),
        "device": str(protocol.config["device"]),
        "peak_rss_mb": round(peak_rss_mb()),
        "versions": {"recbole-stchgat": __version__, "python": platform.python_version()}
        | {library: version(library) for library in libraries},
        "seconds": {**protocol.seconds, "epochs": protocol.epoch_seconds},
    }
