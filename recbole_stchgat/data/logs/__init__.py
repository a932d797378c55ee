"""Reading click logs as users save them.

A log passes through these modules in order: `files` finds its files, `formats` opens each as a
table, `columns` picks the columns, `rows` reads them as ids and times, `grouping` makes sessions,
and `clicks.read_log` runs it all.
"""

from typing import Any

# A path, a list of paths, a pandas or Polars DataFrame, or an Arrow table.
LogSource = Any

_FRAME_CLASSES = {
    "pandas": ("DataFrame",),
    "polars": ("DataFrame", "LazyFrame"),
    "pyarrow": ("Table", "RecordBatch"),
}


def is_frame(value: object) -> bool:
    """Whether this is a table of pandas, Polars or Arrow. It imports none of them.

    >>> is_frame(["a", "b"])
    False
    """
    return any(
        kind.__name__ in _FRAME_CLASSES.get(kind.__module__.partition(".")[0], ())
        for kind in type(value).__mro__
    )
