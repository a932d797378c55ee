"""A comparison or an ablation, from its entries to its report."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from recbole_stchgat.errors import Incomplete, UserError
from recbole_stchgat.experiments.entries import Entry
from recbole_stchgat.experiments.progress import Progress
from recbole_stchgat.experiments.report.files import products, write_report
from recbole_stchgat.experiments.report.findings import Results
from recbole_stchgat.experiments.runs import Failed, Finished, Runs
from recbole_stchgat.models.registry import caveat
from recbole_stchgat.training.request import Request

logger = logging.getLogger(__name__)


def run_study(
    name: str, entries: Sequence[Entry], output: Path, jobs: int = 1, finished_only: bool = False
) -> str:
    """Run what has not been run, and report on all that succeeded. `name` is the files' stem."""
    runs = Runs(output, products(name), quiet=jobs > 1)
    split = runs.split(entries[0].request)
    wanted = [(number, r) for number, entry in enumerate(entries) for r in entry.requests()]
    outcomes = _outcomes(runs, entries, wanted, jobs, finished_only)

    finished: list[tuple[Entry, list[Finished]]] = [(entry, []) for entry in entries]
    failures = []
    for (number, request), outcome in zip(wanted, outcomes, strict=True):
        if isinstance(outcome, Finished):
            finished[number][1].append(outcome)
        else:
            failures.append((_describe(entries[number], request), outcome.reason))
    finished = [(entry, done) for entry, done in finished if done]
    if not finished:
        raise UserError("No run has finished. {}: {}".format(*failures[0]))
    text = write_report(name, Results(split, finished, failures), output)
    if failures and not finished_only:
        raise Incomplete(text)
    return text


def _outcomes(
    runs: Runs,
    entries: Sequence[Entry],
    wanted: Sequence[tuple[int, Request]],
    jobs: int,
    finished_only: bool,
) -> list[Finished | Failed]:
    folders = [runs.folder_of(request) for _, request in wanted]
    distinct = dict(zip(folders, wanted, strict=True))  # two entries may come to the same run
    progress = Progress((str(number) for number, _ in distinct.values()), jobs)
    outcomes: dict[Path, Finished | Failed] = {}

    def record(folder: Path, outcome: Finished | Failed) -> None:
        progress.end(str(distinct[folder][0]), outcome.seconds)
        outcomes[folder] = outcome

    def work(folder: Path) -> None:
        number, request = distinct[folder]
        progress.begin(what := _describe(entries[number], request))
        record(folder, outcome := runs.execute_run(request))
        if isinstance(outcome, Failed):
            logger.warning("%s failed, and the others go on: %s", what, outcome.reason)

    for folder, (_, request) in distinct.items():
        if stored := runs.stored(request):
            record(folder, stored)
    if outcomes:
        logger.info("%d of %d runs were finished before.", len(outcomes), len(distinct))
    if not finished_only:
        # Every model's first seed comes first, so that an early stop leaves a whole table.
        waiting = sorted(
            (folder for folder in distinct if folder not in outcomes),
            key=lambda folder: distinct[folder][1].settings["seed"],
        )
        with ThreadPoolExecutor(jobs) as pool, runs.stopping_on_interrupt():
            list(pool.map(work, waiting))
    return [outcomes.get(folder, Failed("Not run yet.")) for folder in folders]


def _describe(entry: Entry, request: Request) -> str:
    kind = "" if entry.shows_network else ", re-ranked"
    return f"{entry.label}{caveat(request.model)}{kind}, seed {request.settings['seed']}"
