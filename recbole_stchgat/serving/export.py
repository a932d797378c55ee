"""A model's item vectors and similar items, as Parquet for other systems."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from recbole_stchgat.data.ragged import Floats, Ints
from recbole_stchgat.errors import UserError
from recbole_stchgat.serving.recommendations import NEIGHBOURS, Recommendations
from recbole_stchgat.storage.files import atomic, refuse_unwritable


def write_tables(
    folder: Path,
    neighbours: Iterable[Recommendations],
    ids: Sequence[str],
    vectors: Floats | None,
    items: Ints,
    overwrite: bool,
) -> list[Path]:
    """Of `items`, only those that the network has learned have one of the `vectors`."""
    refuse_unwritable(folder, "output")
    paths = similar_path, vectors_path = [folder / "similar.parquet", folder / "vectors.parquet"]
    if not overwrite and (taken := [path for path in paths if path.exists()]):
        raise UserError(f"{taken[0]} exists. Choose another folder, or add `overwrite=True`.")
    NEIGHBOURS.write(neighbours, similar_path)
    if vectors is None:
        vectors_path.unlink(missing_ok=True)  # it would be taken for this model's
        return [similar_path]
    items = items[items < len(vectors)]
    lists = pa.FixedSizeListArray.from_arrays(vectors[items].ravel(), vectors.shape[1])
    with atomic(vectors_path) as scratch:
        names = pa.array([ids[item] for item in items], pa.string())
        pyarrow.parquet.write_table(pa.table({"item": names, "vector": lists}), scratch)
    return paths
