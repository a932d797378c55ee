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
from recbole_stchgat.errors import Interrupted
from recbole_stchgat.evaluation.frozen import Evaluation
from recbole_stchgat.evaluation.processes import join_processes
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.models.hardware import computing_on
from recbole_stchgat.models.memory import keep_freed_memory, peak_rss_mb
from recbole_stchgat.storage.datasets import load_split
from recbole_stchgat.storage.models import SavedModel
from recbole_stchgat.storage.ranks import save_ranks
from recbole_stchgat.storage.topics import cached_categories
from recbole_stchgat.training import output as out
from recbole_stchgat.training.protocol import Protocol, Validation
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
        protocol = Protocol(config, split, group, folder / out.UNFINISHED, topics)
        protocol.seconds["prepare"] += loading
        try:
            return _follow(protocol, spec, folder, started)
        except KeyboardInterrupt:
            raise Interrupted(
                f"Interrupted. To resume from the last finished epoch, repeat the command; "
                f"its output folder is {folder}."
            ) from None


def _follow(protocol: Protocol, spec: RunSpec, folder: Path, started: float) -> dict[str, Any]:
    split, validation = protocol.split, protocol.validate()
    if spec.stage == "deploy":
        protocol.refit(split.train.followed_by(split.test).in_order(), validation.epochs)
    elif spec.stage == "test" and spec.settings.protocol.refit:
        protocol.refit(split.train, validation.epochs)
    scorer = protocol.scorer(validation.ranker)
    test = protocol.test(scorer) if spec.stage == "test" else None

    def store() -> dict[str, Any]:
        SavedModel.of(scorer, split.log_options).write(folder / out.MODEL)
        save_ranks(folder / out.RANKS, (test or validation.evaluation).ranks)
        result = _result(protocol, spec, validation, test)
        result["output"] = str(folder)
        result["seconds"]["total"] = perf_counter() - started
        out.finish(folder, protocol.settings, result)
        return result

    result = protocol.group.on_main(store)
    if unread := [key for key in result["unread_settings"] if key in spec.settings.changes()]:
        logger.warning("%s never read %s.", spec.model.name, ", ".join(unread))
    return result


def _result(
    protocol: Protocol, spec: RunSpec, validation: Validation, test: Evaluation | None
) -> dict[str, Any]:
    split, valid = protocol.split, validation.evaluation
    libraries = ("recbole", "torch", "numpy", "scikit-learn")
    return {
        "format": RESULT_FORMAT,
        "model": spec.model.name,
        "label": spec.model.label(split.train.has_times),
        "dataset": spec.dataset,
        "seed": spec.settings.protocol.seed,
        "stage": spec.stage,
        "test": test and test.final,
        "test_network": test and test.network,
        "unknown_test_targets": test and test.unknown_targets,
        "valid": valid.final,
        "valid_network": valid.network,
        "unknown_valid_targets": valid.unknown_targets,
        "reranked": validation.ranker is not None,
        "best_epoch": validation.epochs,
        "curve": validation.curve,
        "prefixes": {
            "train": split.train.prefix_count - protocol.slices.valid.prefix_count,
            "valid": protocol.slices.valid.prefix_count,
            "test": split.test.prefix_count,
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
