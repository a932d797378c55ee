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
from recbole_stchgat.storage.dataset_names import PREPARED, atomic_file
from recbole_stchgat.storage.prepared import read_split

logger = logging.getLogger(__name__)
_CUTTING = ("session_gap_minutes", "test_days", "min_item_clicks")


def load_split(name: str, settings: DataSettings) -> Split:
    """With the catalogue of `settings`, or else with the data set's own."""
    if settings.ids_only and settings.catalogue:
        raise UserError("Give `catalogue` or `ids_only`, not both.")
    split, lines = _stored_split(name, settings), list[str]()
    split = (
        split.ids_alone() if settings.ids_only else with_catalogue(split, settings.catalogue, lines)
    )
    if lines:
        logger.info("\n".join(lines))
    return split


def _stored_split(name: str, settings: DataSettings) -> Split:
    """`name` has passed `dataset_name`. What is in the data path comes before what is built in."""
    folder = Path(settings.data_path) / name
    is_prepared = (folder / PREPARED).is_dir()
    if not is_prepared and name not in BENCHMARKS:
        if not atomic_file(folder).is_file():
            folder = recbole_folder() / "dataset_example" / name
        return _from_atomic_file(atomic_file(folder), settings)
    defaults, given = read_properties("run"), dict(settings)
    if changed := [key for key in _CUTTING if given[key] != defaults[key]]:
        raise UserError(
            f"{name} is already split, so {changed[0]} does not apply. It is an option of prepare."
        )
    return read_split(folder) if is_prepared else load_benchmark(name, folder)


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
    if (items := path.with_suffix(".item")).is_file() and not (
        settings.catalogue or settings.ids_only
    ):
        split = with_catalogue(replace(split, log_options=settings.log_options()), items, summary)
    logger.info("\n".join(summary))
    return split
