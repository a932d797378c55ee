"""A log's optional columns: event types, visitors, context, and the attributes of items."""

import numpy as np
import pandas as pd
import pyarrow as pa

from recbole_stchgat.data.logs.catalogue import attribute_cells, attribute_name
from recbole_stchgat.data.logs.cells import is_list, matches
from recbole_stchgat.data.logs.ids import MISSING_WORD, Ids
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.ragged import Ints, Mask
from recbole_stchgat.data.summary import Summary, counted, listed
from recbole_stchgat.data.tags import CONTEXT, DESCRIPTION, event_type, is_of_type, tag_value
from recbole_stchgat.errors import UserError


def tag_values(tag: str, ids: Ids) -> Ints:
    values = [tag_value(tag, name) for name in ids.names.to_pylist()]
    return np.array([*values, 0], np.int64)[ids.codes]


def context_tags(table: pa.Table) -> dict[str, Ints]:
    tags = {}
    for role in table.column_names:
        if role.startswith("context."):
            ids, tag = Ids.of(table[role]), CONTEXT + role.removeprefix("context.")
            ids = ids.without(np.flatnonzero(matches(ids.names, MISSING_WORD, ignore_case=True)))
            tags[tag] = tag_values(tag, ids)
    return tags


def descriptions(table: pa.Table) -> tuple[Ints, pa.Table] | None:
    """Each row's key, and a table with the attributes of each distinct key."""
    roles = [role for role in table.column_names if role.startswith("attribute.")]
    cells = {role.removeprefix("attribute."): attribute_cells(role, table[role]) for role in roles}
    cells = {attribute_name(name): column for name, column in cells.items() if not is_list(column)}
    if not cells:
        return None
    keys, is_described = np.zeros(len(table), np.uint64), np.zeros(len(table), bool)
    for column in cells.values():
        ids = Ids.of(column)
        hashes = pd.util.hash_array(np.array([*ids.names.to_pylist(), ""], object))
        keys, is_described = (
            keys * np.uint64(31) + hashes[ids.codes],
            is_described | (ids.codes >= 0),
        )
    signed = keys.view(np.int64) * is_described
    firsts = np.flatnonzero(~pd.Series(signed).duplicated().to_numpy() & is_described)
    return signed, pa.table({DESCRIPTION: signed, **cells}).take(firsts)


def of_wanted_types(
    event: Ids | None, events: Ints | None, is_left: Mask, options: LogOptions, summary: Summary
) -> Mask:
    """`is_left` without the rows that `event_types` leaves out."""
    if options.event_types is None or event is None or events is None:
        return is_left
    is_wanted = is_of_type(events, options.event_types)
    if not (is_left & is_wanted).any():
        types = sorted(set(map(event_type, event.names.to_pylist())))
        raise UserError(f"No row is of the `event_types`. The log has: {listed(types)}.")
    if others := int((is_left & ~is_wanted).sum()):
        summary.note(f"Left out {counted(others, 'row')} of other event types.")
    return is_left & is_wanted
