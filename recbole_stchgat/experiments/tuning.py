"""Tuning: trials on validation, and then one run of the winner."""

import logging
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from recbole_stchgat.data.split import Split
from recbole_stchgat.errors import UserError
from recbole_stchgat.experiments.objective import as_objective
from recbole_stchgat.experiments.outcomes import Report
from recbole_stchgat.experiments.plan import Plan
from recbole_stchgat.experiments.progress import Progress
from recbole_stchgat.experiments.report.trials import PRODUCTS, Trial, write_trials
from recbole_stchgat.experiments.runs import Failed, Finished, Runs, open_runs
from recbole_stchgat.experiments.search import Search
from recbole_stchgat.settings.files import read_files
from recbole_stchgat.storage.files import write_bytes
from recbole_stchgat.training.output import MODEL

logger = logging.getLogger(__name__)
BEST = "best.yaml"


def run_tuning(plan: Plan, split: Split, output: Path) -> Report:
    """Resuming is replaying: the search is seeded, and finds its finished trials on disk."""
    spec, best_file = plan.spec, output / BEST
    with open_runs(output, [BEST, *PRODUCTS], split) as runs:
        if best_file.exists() and read_files(best_file).get("model") != spec.model.name:
            raise UserError(f"{best_file} is for another model. Choose another `output`.")
        trials = _search(plan, runs)
        best = _winner(trials, spec.settings.evaluation.valid_metric)
        winner = spec.with_settings(**best.point)
        settings = {"model": winner.model.name} | winner.settings.changes() | best.point
        write_bytes(best_file, yaml.safe_dump(settings, sort_keys=False).encode())
        logger.info("The winner: %s", Search.params2str(best.point))
        final = best.outcome if winner.stage == "valid" else runs.execute(winner)
        report = write_trials(spec, trials, best, final, output)
    if isinstance(final, Failed):
        raise UserError(f"The winner is in {best_file}, but its run failed: {final.reason}")
    options = ["--dataset", winner.dataset, f"--data_path={winner.settings.data.data_path}"]
    options += ["--model", winner.model.name, "--config_files", str(best_file)]
    text = f"{report.text}\nTo train with the best settings: stchgat train {shlex.join(options)}"
    return replace(report, text=text, best_settings=settings, best_result=final.result)


def _search(plan: Plan, runs: Runs) -> list[Trial]:
    settings, trials, progress = plan.spec.settings, [], Progress(["trial"] * plan.trials)

    def objective(point: dict[str, Any], _: Any) -> dict[str, Any]:
        trial = Trial(point, _attempt(plan, runs, point, progress))
        trials.append(trial)
        progress.end("trial", trial.outcome.seconds)
        if isinstance(trial.outcome, Failed):
            logger.warning("The trial failed, and the search goes on: %s", trial.outcome.reason)
        return as_objective(settings.model.name, trial.valid, settings.evaluation.valid_metric)

    Search(objective, plan.space, plan.algorithm, plan.trials, settings.protocol.seed).run()
    return trials


def _attempt(
    plan: Plan, runs: Runs, point: dict[str, Any], progress: Progress
) -> Finished | Failed:
    try:
        spec = plan.spec.with_settings(**point).at_stage("valid")
    except UserError as error:  # settings that are each valid, but not together
        return Failed(str(error))
    if stored := runs.stored(spec):
        logger.info("Finished before: %s", Search.params2str(point))
        return stored
    progress.begin(Search.params2str(point))
    if isinstance(outcome := runs.execute(spec), Finished):
        # Only its figures are needed, and there may be hundreds.
        shutil.rmtree(outcome.folder / MODEL, ignore_errors=True)
    return outcome


def _winner(trials: Sequence[Trial], metric: str) -> Trial:
    """There is none if the searched settings made no difference."""
    results = [trial.outcome.result for trial in trials if isinstance(trial.outcome, Finished)]
    if not results:
        raise UserError(f"Every trial failed. The first: {trials[0].failure}")
    searched = list(trials[0].point)
    if unread := [key for key in searched if all(key in r["unread_settings"] for r in results)]:
        raise UserError(
            f"{results[0]['model']} never read {', '.join(unread)}, so the search says nothing of "
            "it. Check the spelling, or remove its line."
        )
    courses = [(r["valid"], [epoch["loss"] for epoch in r["curve"]]) for r in results]
    if len(courses) > 1 and all(course == courses[0] for course in courses):
        raise UserError(
            f"All {len(courses)} trials gave the same losses and figures, so {', '.join(searched)} "
            "had no effect here and there is no winner. Search other settings, or wider ranges."
        )
    return max(trials, key=lambda trial: trial.valid.get(metric, -1))
