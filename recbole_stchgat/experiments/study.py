"""A comparison or an ablation, from its entries to its report."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from recbole_stchgat.data.split import Split
from recbole_stchgat.errors import UserError, check_count
from recbole_stchgat.experiments.entries import Entry
from recbole_stchgat.experiments.outcomes import Report
from recbole_stchgat.experiments.progress import Progress
from recbole_stchgat.experiments.report.files import products, write_report, write_summary
from recbole_stchgat.experiments.report.results import Results
from recbole_stchgat.experiments.runs import Failed, Finished, Runs, open_runs, owned_folder
from recbole_stchgat.storage.datasets import load_split
from recbole_stchgat.training.spec import RunSpec

logger = logging.getLogger(__name__)


def run_study(
    name: str, entries: Sequence[Entry], output: Path, jobs: int, finished_only: bool
) -> Report:
    """Run what has not been run, and report on all that succeeded. `name` is the files' stem."""
    return _study(name, entries, _split(entries), output, jobs, finished_only)[1]


def run_studies(
    name: str, studies: Sequence[Sequence[Entry]], output: Path, jobs: int, finished_only: bool
) -> Report:
    """One study for each data set, in a folder of its name, and a summary over them all."""
    if len(studies) == 1:
        return run_study(name, studies[0], output, jobs, finished_only)
    splits = list(map(_split, studies))  # so that a bad one is refused before any work
    with owned_folder(output, products(name)):
        results = [
            _study(name, entries, split, output / entries[0].spec.dataset, jobs, finished_only)[0]
            for entries, split in zip(studies, splits, strict=True)
        ]
        return write_summary(name, results, output)


def _split(entries: Sequence[Entry]) -> Split:
    return load_split(entries[0].spec.dataset, entries[0].spec.settings.data)


def _study(
    name: str, entries: Sequence[Entry], split: Split, output: Path, jobs: int, finished_only: bool
) -> tuple[Results, Report]:
    with open_runs(output, products(name), split, quiet=check_count("jobs", jobs) > 1) as runs:
        results = _results(name, runs, entries, jobs, finished_only)
        return results, write_report(name, results, output)


def _results(
    name: str, runs: Runs, entries: Sequence[Entry], jobs: int, finished_only: bool
) -> Results:
    wanted = [(number, spec) for number, entry in enumerate(entries) for spec in entry.runs()]
    outcomes = _outcomes(runs, entries, wanted, jobs, finished_only)
    finished: list[tuple[Entry, list[Finished]]] = [(entry, []) for entry in entries]
    failures = []
    for (number, spec), outcome in zip(wanted, outcomes, strict=True):
        if isinstance(outcome, Finished):
            finished[number][1].append(outcome)
        else:
            failures.append((_describe(entries[number], spec), outcome.reason))
    finished = [(entry, done) for entry, done in finished if done]
    if not finished:
        raise UserError("No run has finished. {}: {}".format(*failures[0]))
    return Results(runs.split, finished, failures, is_ablation=name == "ablation")


def _outcomes(
    runs: Runs,
    entries: Sequence[Entry],
    wanted: Sequence[tuple[int, RunSpec]],
    jobs: int,
    finished_only: bool,
) -> list[Finished | Failed]:
    folders = [runs.folder_of(spec) for _, spec in wanted]
    distinct = dict(zip(folders, wanted, strict=True))  # two entries may come to the same run
    progress = Progress((str(number) for number, _ in distinct.values()), jobs)
    outcomes: dict[Path, Finished | Failed] = {}

    def record(folder: Path, outcome: Finished | Failed) -> None:
        progress.end(str(distinct[folder][0]), outcome.seconds)
        outcomes[folder] = outcome

    def work(folder: Path) -> None:
        number, spec = distinct[folder]
        progress.begin(what := _describe(entries[number], spec))
        record(folder, outcome := runs.execute(spec))
        if isinstance(outcome, Failed):
            logger.warning("%s failed, and the others go on: %s", what, outcome.reason)

    for folder, (_, spec) in distinct.items():
        if stored := runs.stored(spec):
            record(folder, stored)
    if outcomes:
        logger.info("%d of %d runs were finished before.", len(outcomes), len(distinct))
    if not finished_only:
        # Every model's first seed comes first, so that an early stop leaves a whole table.
        waiting = sorted(
            (folder for folder in distinct if folder not in outcomes),
            key=lambda folder: distinct[folder][1].settings.protocol.seed,
        )
        with ThreadPoolExecutor(jobs) as pool, runs.workers.stopping_on_interrupt():
            list(pool.map(work, waiting))
    return [outcomes.get(folder, Failed("Not run yet.")) for folder in folders]


def _describe(entry: Entry, spec: RunSpec) -> str:
    kind = "" if entry.shows_network else ", re-ranked"
    return f"{entry.label}{spec.model.caveat()}{kind}, seed {spec.settings.protocol.seed}"
