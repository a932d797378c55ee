"""One run, from its checked settings to the files in its folder."""

import logging
import platform
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import Any

from recbole_stchgat import __version__
from recbole_stchgat.data.tags import row_count
from recbole_stchgat.errors import Interrupted
from recbole_stchgat.evaluation.processes import join_processes
from recbole_stchgat.evaluation.ranks import NO_FIGURES
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.models.hardware import computing_on
from recbole_stchgat.models.memory import keep_freed_memory, peak_rss_mb
from recbole_stchgat.ranking.rules import Rule
from recbole_stchgat.storage.datasets import load_split
from recbole_stchgat.storage.models import SavedModel
from recbole_stchgat.storage.ranks import save_ranks
from recbole_stchgat.storage.topics import cached_categories
from recbole_stchgat.training import output as out
from recbole_stchgat.training.protocol import Protocol, Scored, Validation
from recbole_stchgat.training.schedule import sized_for
from recbole_stchgat.training.spec import RunSpec

logger = logging.getLogger(__name__)
RESULT_FORMAT = 2


def execute_run(spec: RunSpec, output: Path | None, overwrite: bool) -> dict[str, Any]:
    """Returns what `result.json` holds."""
    started, settings = perf_counter(), spec.settings
    keep_freed_memory()
    split = load_split(spec.dataset, settings.data)
    config = RunConfig(sized_for(settings, split.train), spec.dataset)
    device, loading = config["device"], perf_counter() - started
    with computing_on(device, settings), join_processes(device) as group, ExitStack() as stack:
        directory = out.prepare_output_dir(output, spec.identity(split.fingerprint), overwrite)
        folder = group.on_main(lambda: stack.enter_context(directory))
        topics = partial(cached_categories, folder=Path(settings.data.data_path) / ".topics")
        boards = folder / "tensorboard" if settings.hardware.tensorboard and group.is_main else None
        protocol = Protocol(config, split, group, folder / out.UNFINISHED, topics, boards)
        protocol.seconds["prepare"] += loading
        try:
            return _follow(protocol, spec, folder, started)
        except KeyboardInterrupt:
            raise Interrupted(
                f"Interrupted. To resume from the last finished epoch, repeat the command; "
                f"its output folder is {folder}."
            ) from None


def _follow(protocol: Protocol, spec: RunSpec, folder: Path, started: float) -> dict[str, Any]:
    split, refit = protocol.split, spec.settings.protocol.refit
    will_refit = spec.stage == "deploy" or (spec.stage == "test" and refit)
    validation = protocol.validate(will_refit)
    if will_refit:
        everything = split.train.followed_by(split.test).in_order()
        protocol.refit(everything if spec.stage == "deploy" else split.train, validation.epochs)
    trained = protocol.trained(validation)
    test = protocol.test(trained) if spec.stage == "test" else None

    def store() -> dict[str, Any]:
        SavedModel.of(trained).write(folder / out.MODEL)
        save_ranks(folder / out.RANKS, (test or validation.scored).ranks)
        result = _result(protocol, spec, validation, test)
        result |= {"output": str(folder)}
        result["seconds"]["total"] = perf_counter() - started
        out.finish(folder, protocol.settings, result)
        return result

    result = protocol.group.on_main(store)
    if unread := [key for key in result["unread_settings"] if key in spec.settings.changes()]:
        logger.warning("%s never read %s.", spec.model.name, ", ".join(unread))
    return result


def _result(
    protocol: Protocol, spec: RunSpec, validation: Validation, test: Scored | None
) -> dict[str, Any]:
    split, digits = protocol.split, spec.settings.evaluation.metric_decimal_place
    libraries = ("recbole", "torch", "numpy", "scikit-learn")
    return {
        "format": RESULT_FORMAT,
        "model": spec.model.name,
        "label": spec.model.label(split.train.has_times),
        "dataset": spec.dataset,
        "seed": spec.settings.protocol.seed,
        "stage": spec.stage,
        **_figures("test", test, digits),
        **_figures("valid", validation.scored, digits),
        "inputs": protocol.inputs.names,
        "reranked": validation.ranker is not None,
        "rule": validation.rule,
        "uses_rule": isinstance(validation.ranker, Rule),
        "best_epoch": validation.epochs,
        "curve": validation.curve,
        "prefixes": {
            "train": row_count(split.train) - row_count(protocol.slices.valid),
            "valid": len(validation.scored.events),
            "test": len(test.events) if test else row_count(split.test),
        },
        "items": protocol.train.item_num - 1,
        "parameters": sum(weight.numel() for weight in protocol.model.parameters()),
        "unread_settings": protocol.config.unread_settings(),
        "device": str(protocol.config["device"]),
        "peak_rss_mb": round(peak_rss_mb()),
        "versions": {"recbole-stchgat": __version__, "python": platform.python_version()}
        | {library: version(library) for library in libraries},
        "seconds": {**protocol.seconds, "epochs": protocol.epoch_seconds},
    }


def _figures(part: str, scored: Scored | None, digits: int) -> dict[str, Any]:
    return (scored.ranks if scored else NO_FIGURES).figures(part, digits) | {
        f"{part}_by_event": scored and scored.ranks.by_event(scored.events, digits),
        f"unknown_{part}_targets": scored and scored.unknown_targets,
    }
