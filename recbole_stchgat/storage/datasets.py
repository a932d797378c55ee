"""Loading a data set by its name."""

import logging
from dataclasses import replace
from pathlib import Path

from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.preparation import prepare_split, with_catalogue
from recbole_stchgat.data.split import Split
from recbole_stchgat.errors import UserError
from recbole_stchgat.settings.properties import read_properties, recbole_folder
from recbole_stchgat.settings.run import DataSettings
from recbole_stchgat.storage.benchmarks import BENCHMARKS, load_benchmark
from recbole_stchgat.storage.dataset_names import PREPARED, atomic_file, row_files
from recbole_stchgat.storage.prepared import read_split
from recbole_stchgat.storage.row_files import load_atomic_rows, load_pickles

logger = logging.getLogger(__name__)
_CUTTING = ("session_gap_minutes", "test_days", "min_item_clicks")


def load_split(name: str, settings: DataSettings) -> Split:
    """With the catalogue of `settings`, or else with the data set's own."""
    if settings.ids_only and settings.catalogue:
        raise UserError("Give `catalogue` or `ids_only`, not both.")
    split = _stored_split(name, settings)
    return split.ids_alone() if settings.ids_only else _with_catalogue(split, settings.catalogue)


def _stored_split(name: str, settings: DataSettings) -> Split:
    """`name` has passed `dataset_name`. What is in the data path comes before what is built in."""
    folder = Path(settings.data_path) / name
    is_prepared = (folder / PREPARED).is_dir() and not settings.benchmark_filename
    is_atomic = atomic_file(folder).is_file() and not settings.benchmark_filename
    given_rows = [] if is_atomic else row_files(folder, settings.benchmark_filename)
    if not (is_prepared or given_rows) and (is_atomic or name not in BENCHMARKS):
        folder = folder if is_atomic else recbole_folder() / "dataset_example" / name
        return _from_atomic_file(atomic_file(folder), settings)
    defaults, given = read_properties("run"), dict(settings)
    if changed := [key for key in _CUTTING if given[key] != defaults[key]]:
        raise UserError(
            f"{name} is already split, so {changed[0]} does not apply. It is an option of prepare."
        )
    if is_prepared or not given_rows:
        return read_split(folder) if is_prepared else load_benchmark(name, folder)
    if given_rows[0].suffix == ".txt":
        return load_pickles(given_rows)
    others = set(folder.glob("*.*.inter")) - set(given_rows)
    if others and not settings.benchmark_filename:
        raise UserError(f"{min(others)} is not a usual part. Name all in `benchmark_filename`.")
    return _with_item_file(load_atomic_rows(given_rows, settings.ITEM_ID_FIELD), folder, settings)


def _from_atomic_file(path: Path, settings: DataSettings) -> Split:
    try:
        split, summary = prepare_split(
            path,
            LogOptions(**settings.log_options()),
            test_days=settings.test_days,
            min_item_clicks=settings.min_item_clicks,
            protocol="leak-free",
        )
    except UserError as error:
        raise UserError(
            f"{error}\nFor all these options, use: stchgat prepare {path} --name NAME"
        ) from error
    logger.info("\n".join(summary))
    return _with_item_file(split, path.parent, settings)


def _with_item_file(split: Split, folder: Path, settings: DataSettings) -> Split:
    items = atomic_file(folder).with_suffix(".item")
    if not items.is_file() or settings.catalogue or settings.ids_only:
        return split
    return _with_catalogue(replace(split, log_options=settings.log_options()), items)


def _with_catalogue(split: Split, catalogue: Path | str | None) -> Split:
    split = with_catalogue(split, catalogue, lines := list[str]())
    if lines:
        logger.info("\n".join(lines))
    return split
