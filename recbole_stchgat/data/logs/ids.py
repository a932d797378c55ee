"""The one rule by which a value becomes an id, and which ids stand for "not known"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral
from typing import Self
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbole_stchgat.data.logs.cells import TEXT, Column, as_text, matches
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.errors import UserError

NO_ID = -1
# Words that are no one's id, and words that may be: NA is also Namibia.
_NEVER_IDS = r"\(not set\)|\(none\)|<NA>|<null>|#N/A|\\N|\[object Object\]|0{8}(-0{4}){3}-0{12}"
_MAYBE_IDS = r"null|none|nil|nan|nat|n/?a|undefined|unknown|missing|anonymous|guest|-+|\?"
MISSING_WORD = f"^({_NEVER_IDS}|{_MAYBE_IDS})$"
_WHOLE = r"-?(0|[1-9][0-9]*)\.0+"
_SCIENTIFIC = r"[0-9]([.,][0-9]+)?[eE]\+[0-9]{1,3}"
_MISSING, _ROUNDED = re.compile(f"{MISSING_WORD}|^-1$", re.IGNORECASE), re.compile(_SCIENTIFIC)
_AS_FLOAT = re.compile(f"^({_WHOLE}|{_SCIENTIFIC})$")


def as_id(value: object) -> str:
    """The id that a text or a number stands for. It is the same in files, frames and lists.

    >>> as_id(7), as_id(7.0), as_id(" 7.0 "), as_id("007")
    ('7', '7', '7', '007')
    """
    if isinstance(value, str | UUID):
        text = str(value).strip()
        return _whole_number(text) if _AS_FLOAT.match(text) else text
    if isinstance(value, Integral) and not isinstance(value, bool):
        return str(int(value))
    if isinstance(value, float | np.floating) and value.is_integer():
        if abs(float(value)) >= _exact_below(type(value)):
            raise UserError(f"The id {value} is a float that has lost digits. Give it as text.")
        return str(int(value))
    raise UserError(f"An id is text or a whole number, not {value!r}.")


def means_none(name: str, given: Sequence[str] | None) -> bool:
    """For an id that comes alone, where no count can tell. One that is rounded is refused."""
    if _ROUNDED.fullmatch(name):
        raise UserError(
            f"The id {name} has been rounded, so different ids have become one. Give ids as text."
        )
    return not name or (bool(_MISSING.match(name)) if given is None else name in given)


def _whole_number(text: str) -> str:
    """The digits of a number that was written as a float. It stays as it is if some are lost."""
    number = Decimal(text.replace(",", "."))
    written, needed = len(number.as_tuple().digits), number.adjusted() + 1
    # A spreadsheet keeps six digits. Programs keep them all, but leave out zeros at the end.
    is_exact = written >= needed or (written > 6 and needed - written <= 4 and needed <= 15)
    return str(int(number)) if is_exact and number == int(number) else text


def _exact_below(kind: type) -> float:
    return 2.0 ** (np.finfo(kind).nmant + 1)


def id_text(column: Column) -> Column:
    """As `as_text`, but a float that has lost digits is written as a spreadsheet writes it."""
    if not pa.types.is_floating(column.type):
        return as_text(column)
    numbers = np.asarray(column)
    is_whole = (np.abs(numbers) < _exact_below(numbers.dtype.type)) & (numbers == np.floor(numbers))
    text = pa.array(np.where(is_whole, numbers, 0).astype(np.int64), mask=~is_whole).cast(TEXT)
    is_odd = ~is_whole & ~np.isnan(numbers)
    odd = [f"{n:.5E}" if n.is_integer() else str(n) for n in numbers[is_odd]]
    return pa.chunked_array([pc.replace_with_mask(text, is_odd, pa.array(odd, TEXT)).fill_null("")])


@dataclass(frozen=True)
class Ids:
    """A column of ids: row `i` holds `names[codes[i]]`, or nothing if that code is `NO_ID`."""

    codes: Ints
    names: pa.Array  # in alphabetical order

    @classmethod
    def of(cls, column: Column) -> Self:
        if not len(column):
            return cls(np.zeros(0, np.int32), pa.array([], TEXT))
        # Each distinct value is cleaned once. Several may then turn out to be one id.
        if not (column.type == TEXT or pa.types.is_integer(column.type)):
            column = id_text(column)
        encoded = column.dictionary_encode("encode").combine_chunks()
        names = as_text(encoded.dictionary)
        if (is_float := matches(names, _AS_FLOAT.pattern)).any():
            whole = [as_id(name) for name in names.filter(is_float).to_pylist()]
            names = pc.replace_with_mask(names, is_float, pa.array(whole, TEXT))
        order = pc.sort_indices(names).to_numpy()
        names = names.take(order)
        is_new = np.append(True, np.asarray(pc.not_equal(names[1:], names[:-1]), bool))
        is_new &= np.asarray(pc.not_equal(names, ""), bool)  # the empty text sorts first
        place = np.empty(len(order), np.int32)
        place[order] = is_new.cumsum() - 1
        return cls(place[encoded.indices.to_numpy()], names.filter(is_new))

    def __getitem__(self, row: int) -> str:
        return "" if self.codes[row] == NO_ID else self.names[self.codes[row]].as_py()

    def first_rounded(self) -> int | None:
        """The first row whose id has lost digits, as 4.00638E+12 has."""
        rounded = np.flatnonzero(matches(self.names, f"^{_SCIENTIFIC}$"))
        return int(np.isin(self.codes, rounded).argmax()) if len(rounded) else None

    def placeholders(self, given: Sequence[str] | None, are_items: bool) -> Ints:
        """The codes of the ids that stand for "not known": those given, or else the likely ones."""
        if given is not None:
            listed = pa.array([as_id(name) for name in given], TEXT)
            return np.flatnonzero(np.asarray(pc.is_in(self.names, listed), bool))
        suspects = np.flatnonzero(matches(self.names, f"{MISSING_WORD}|^(0|-1)$", True))
        if not len(suspects):
            return suspects
        counts = np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]
        others = np.delete(counts, suspects)
        is_placeholder = [
            self._is_placeholder(self.names[code].as_py(), counts[code], others, are_items)
            for code in suspects
        ]
        return suspects[is_placeholder]

    def _is_placeholder(self, name: str, count: int, others: Ints, are_items: bool) -> bool:
        """`count` rows hold `name`, and `others` counts the rows of each ordinary id."""
        if re.fullmatch(_NEVER_IDS, name, re.IGNORECASE):
            return True
        if name in ("0", "-1") and len(others) < 5:
            return False
        if len(others) < 3:
            return count > 50
        if name == "0" and pc.any(pc.is_in(self.names, pa.array(list("123"), TEXT))).as_py():
            # The ids are counted from 0, so 0 may well be the best seller or a keen visitor.
            least = max(15, 3 * np.quantile(others, 0.99), min(others.sum() / 100, 1000))
            return not are_items and count > float(least)
        return count > max(5, 2 * others.mean(), min(others.sum() / 1000, 50))

    def without(self, codes: Ints) -> "Ids":
        if not len(codes):
            return self
        return Ids(np.where(np.isin(self.codes, codes), NO_ID, self.codes), self.names)
