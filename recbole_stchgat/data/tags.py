"""What a click may carry besides its item and time, as named columns of `Sessions`.

Each value is a hash, and 0 means that it is not known.
"""

import re
from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from recbole_stchgat.data.ragged import Ints, Mask
from recbole_stchgat.data.sessions import Sessions

# The mark keeps them apart from the columns that a user asks to keep.
MARK = "@"
EVENT, VISITOR, CONTEXT = "@event", "@visitor", "@context "
DESCRIPTION = "@description"  # the key of the item's attributes, as the click's row gave them
# 1 where a data set of given rows has no row for the click. It is no input, and so has no mark.
NO_ROW = "#no row"

EVENT_TYPES = {
    "view": "view views viewitem viewed productview productviewed pageview pv click clicks detail",
    "cart": "cart carts addtocart addcart addedtocart productadded basket addtobasket",
    "purchase": "purchase purchases purchased transaction order orders ordercompleted buy",
}
_TYPE_OF = {word: kind for kind, words in EVENT_TYPES.items() for word in words.split()}


def text_hash(text: str) -> int:
    """It is never 0, and the same in every process."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True) or 1


def event_type(name: str) -> str:
    """
    >>> event_type("Add to Cart"), event_type("transaction"), event_type("Wish")
    ('cart', 'purchase', 'wish')
    """
    word = re.sub(r"[\W_]", "", name.casefold())
    return _TYPE_OF.get(word, word)


def tag_value(tag: str, text: str) -> int:
    """How `text` is stored in the column `tag`."""
    if tag != VISITOR:
        text = event_type(text) if tag == EVENT else text.casefold()
    return text_hash(text) if text else 0


def tag_column(sessions: Sessions, tag: str) -> Ints:
    return sessions.columns[tag] if tag in sessions.columns else np.zeros_like(sessions.items)


def without_tags(sessions: Sessions) -> Sessions:
    types = sessions.column_types
    return sessions.with_columns({name: types[name] for name in types if not name.startswith(MARK)})


def is_of_type(events: Ints, types: Iterable[str]) -> Mask:
    return np.isin(events, [tag_value(EVENT, name) for name in types])


def wanted_targets(sessions: Sessions, types: list[str] | None = None) -> Mask:
    """For each prefix, whether it is a row of the data set, with a target of one of the `types`."""
    is_wanted = tag_column(sessions, NO_ROW) == 0
    if types is not None:
        is_wanted &= is_of_type(tag_column(sessions, EVENT), types)
    return is_wanted[sessions.is_target]


def row_count(sessions: Sessions) -> int:
    return int(wanted_targets(sessions).sum())
