"""Tuning: trials on validation, and then one run of the winner."""

import logging
import shlex
import shutil
from pathlib import Path
from typing import Any

import yaml

from recbole_stchgat.errors import UserError
from recbole_stchgat.experiments.objective import as_objective
from recbole_stchgat.experiments.plan import Plan
from recbole_stchgat.experiments.progress import Progress
from recbole_stchgat.experiments.report.trials import PRODUCTS, Trial, write_trials
from recbole_stchgat.experiments.runs import Failed, Finished, Runs
from recbole_stchgat.experiments.search import Search
from recbole_stchgat.storage.files import write_bytes
from recbole_stchgat.training.output import MODEL
from recbole_stchgat.training.settings import read_files

logger = logging.getLogger(__name__)
BEST = "best.yaml"


def tune(plan: Plan, output: Path) -> str:
    """Resuming is replaying: the search is seeded, and finds its finished trials on disk."""
    request, trials = plan.request, []
    runs, progress = Runs(output, [BEST, *PRODUCTS]), Progress(["trial"] * plan.trials)
    runs.split(request)
    if (output / BEST).exists() and read_files([output / BEST]).get("model") != request.model:
        raise UserError(f"{output / BEST} is for another model. Choose another --output.")

    def objective(point: dict[str, Any], _: Any) -> dict[str, Any]:
        trial = Trial(point, _attempt(plan, runs, point, progress))
        trials.append(trial)
        progress.end("trial", trial.outcome.seconds)
        if isinstance(trial.outcome, Failed):
            logger.warning("The trial failed, and the search goes on: %s", trial.outcome.reason)
        return as_objective(request.model, trial.valid, request.settings["valid_metric"])

    search = Search(objective, plan.space, plan.algorithm, plan.trials, request.settings["seed"])
    search.run()
    metric = request.settings["valid_metric"].lower()
    best = max(trials, key=lambda trial: trial.valid.get(metric, -1))
    if isinstance(best.outcome, Failed):
        raise UserError(f"Every trial failed. The first: {best.outcome.reason}")

    winner = request.with_settings(best.point)
    settings = {"model": winner.model} | winner.changes() | best.point
    write_bytes(output / BEST, yaml.safe_dump(settings, sort_keys=False).encode())
    logger.info("The winner: %s", Search.params2str(best.point))
    final = best.outcome if winner.stage == "valid" else runs.execute_run(winner)
    text = write_trials(request, trials, best, final, output)
    if isinstance(final, Failed):
        raise UserError(f"The winner is in {output / BEST}, but its run failed: {final.reason}")
    options = ["--dataset", winner.dataset, f"--data_path={winner.settings['data_path']}"]
    options += ["--model", winner.model, "--config_files", str(output / BEST)]
    return f"{text}\nTo train with the best settings: stchgat train {shlex.join(options)}"


def _attempt(
    plan: Plan, runs: Runs, point: dict[str, Any], progress: Progress
) -> Finished | Failed:
    try:
        request = plan.request.with_settings(point).at_stage("valid")
    except UserError as error:  # settings that are each valid, but not together
        return Failed(str(error))
    if stored := runs.stored(request):
        logger.info("Finished before: %s", Search.params2str(point))
        return stored
    progress.begin(Search.params2str(point))
    if isinstance(outcome := runs.execute_run(request), Finished):
        # Only its figures are needed, and there may be hundreds.
        shutil.rmtree(outcome.folder / MODEL, ignore_errors=True)
    return outcome
