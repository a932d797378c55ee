"""The kinds of attribute. Each holds a value for every item, of which item 0 has none."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from recbole_stchgat.data.compiled import compiled
from recbole_stchgat.data.logs import nested
from recbole_stchgat.data.logs.cells import TEXT, Column, as_numbers, as_text, is_list, matches
from recbole_stchgat.data.logs.columns import TITLES, is_one_of, plain
from recbole_stchgat.data.logs.ids import MISSING_WORD, Ids, as_id
from recbole_stchgat.data.ragged import Floats, Ints, Mask, Ragged
from recbole_stchgat.errors import UserError

logger = logging.getLogger(__name__)
LABELS, WORDS, NUMBER, VECTOR = "labels", "words", "number", "vector"
_AMOUNTS = r"price|cost|amount|year|rating|weight|length|duration|count$|^age$|stock|quantity"
_TAG_LISTS = r"tags|genres|keywords|labels|categories|topics"
_CATEGORIES = r"^cat|category|brand|department|type|genre|id$|code$"
_ODD_SHARE = 0.3
_LEVELS = re.compile(r"\s*>\s*|(?<=\S)/(?=\S)|(?<=[^\W\d])\.(?=[^\W\d])")
_LONGEST_TEXT = 300  # characters that are read


@dataclass(frozen=True)
class Tokens:
    """Labels, such as a category or some tags, or the words of a text: a set of hashes per item."""

    kind: str
    lists: Ragged

    def __len__(self) -> int:
        return len(self.lists)

    @property
    def is_given(self) -> Mask:
        return self.lists.lengths > 0

    def select(self, items: Ints) -> Self:
        return replace(self, lists=self.lists.select(items))

    def followed_by(self, name: str, cells: Column) -> Self:
        ids = Ids.of(_text(name, cells))
        texts = ids.names.to_pylist()
        is_missing = matches(ids.names, MISSING_WORD, ignore_case=True)
        rows = np.where(np.append(is_missing, True)[ids.codes], len(texts), ids.codes)
        marks = r"[|,;]" if re.search(_TAG_LISTS, plain(name)) else r"\|"
        split = _words if self.kind == WORDS else partial(_labels, marks=marks)
        return replace(
            self, lists=self.lists.followed_by(_hashed([*texts, ""], split).select(rows))
        )

    def matching(self, name: str, wanted: Any) -> Mask:
        """The items that have any of the `wanted` labels or words."""
        is_pair = isinstance(wanted, tuple) and len(wanted) == 2
        if isinstance(wanted, slice) or (is_pair and not all(isinstance(w, str) for w in wanted)):
            raise UserError(
                f"`where`: '{name}' holds {self.kind}, so it takes no range. Give a list."
            )
        values = (
            wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
        )
        found = np.zeros(len(self), bool)
        for text in (as_id(str(value)) for value in values):
            parts = _words(text) if self.kind == WORDS else [_path(text)]
            hashes = _hashed([parts], list).values
            owners = self.lists.owners[np.isin(self.lists.values, hashes)]
            found |= np.bincount(owners, minlength=len(self)) == max(len(hashes), 1)
        return found

    @cached_property
    def weighted(self) -> tuple[Ints, Ints, Floats]:
        """Each item's range, and its tokens' numbers and weights: rarity, at unit length."""
        codes, owners = pd.factorize(self.lists.values)[0], self.lists.owners
        rarity = np.log1p(len(self) / np.bincount(codes).clip(1))[codes]
        lengths = np.sqrt(np.bincount(owners, rarity**2, minlength=len(self)))
        return self.lists.offsets, codes, (rarity / lengths[owners]).astype(np.float32)

    @cached_property
    def postings(self) -> tuple[Ints, Ints, Floats]:
        """Each token's range, and its items and their weights."""
        _, codes, weights = self.weighted
        places = Ragged(codes, self.lists.offsets).places(codes.max(initial=0) + 1)
        return places.offsets, self.lists.owners[places.values], weights[places.values]

    def similarity(self, items: Ints, shares: Floats, candidates: Ints) -> Floats:
        """[rows, candidates]: each one's mean cosine with the row's `items`, by their `shares`."""
        token_count = len(self.postings[0])
        return _overlaps(self.weighted, token_count, items, shares.astype(np.float32), candidates)

    def to_arrays(self) -> dict[str, Any]:
        return {"tokens": self.lists.values.astype(np.int32), "offsets": self.lists.offsets}


@dataclass(frozen=True)
class Reals:
    """A number, such as a price, or a vector of unit length. NaN stands for none."""

    kind: str
    values: Floats  # [items, 1 or d]

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def is_given(self) -> Mask:
        return ~np.isnan(self.values[:, 0])

    @cached_property
    def magnitudes(self) -> Floats:
        """A number's signed logarithm, by which prices of any size compare."""
        return np.sign(self.values[:, 0]) * np.log1p(np.abs(self.values[:, 0]))

    def select(self, items: Ints) -> Self:
        return replace(self, values=self.values[items])

    def followed_by(self, name: str, cells: Column) -> Self:
        """A few odd cells, such as "on request" for a price, count as empty."""
        size = self.values.shape[1]
        added = (
            _amounts(_text(name, cells))[:, None] if self.kind == NUMBER else _vectors(cells, size)
        )
        filled = is_filled(cells)
        if (is_odd := filled & np.isnan(added[:, 0])).any():
            expected = "numbers" if self.kind == NUMBER else f"vectors of {size} numbers"
            cell = str(cells[int(is_odd.argmax())].as_py())[:60]
            fault = f"The attribute '{name}' holds {expected}, which '{cell}' is not."
            if is_odd.sum() > _ODD_SHARE * filled.sum():
                raise UserError(fault)
            logger.warning("%s Such cells count as empty: %d.", fault, is_odd.sum())
        return replace(self, values=np.vstack([self.values, added], dtype=self.values.dtype))

    def matching(self, name: str, wanted: Any) -> Mask:
        """The items whose number is `wanted`, or lies within a pair or slice, ends included."""
        ends = (wanted.start, wanted.stop) if isinstance(wanted, slice) else wanted
        try:
            low, high = ends if isinstance(ends, list | tuple) else (ends, ends)
            low, high = (
                float("-inf" if low is None else low),
                float("inf" if high is None else high),
            )
        except (TypeError, ValueError):
            raise UserError(
                f"`where`: '{name}' takes a number or a range, not {wanted!r}."
            ) from None
        if self.kind == VECTOR:
            raise UserError(f"`where`: '{name}' holds vectors, which cannot be filtered.")
        return (self.values[:, 0] >= low) & (self.values[:, 0] <= high)

    def similarity(self, items: Ints, shares: Floats, candidates: Ints) -> Floats:
        """As for `Tokens`. Between numbers it falls from 1 with the gap to the items' mean."""
        shares = shares * self.is_given[items]
        if self.kind == VECTOR:
            centres = shares[:, None].astype(np.float32) @ np.nan_to_num(self.values[items])
            return np.nan_to_num((self.values[candidates] @ centres.transpose(0, 2, 1))[..., 0])
        totals = shares.sum(1, keepdims=True)
        means = (shares * np.nan_to_num(self.magnitudes[items])).sum(
            1, keepdims=True
        ) / totals.clip(1e-9)
        return np.nan_to_num(totals * np.exp(-np.abs(self.magnitudes[candidates] - means)))

    def to_arrays(self) -> dict[str, Any]:
        return {"values": self.values}


Attribute = Tokens | Reals


def empty_attribute(name: str, cells: Column) -> Attribute:
    """Of the kind that suits a column's name and cells, with item 0 alone."""
    filled = cells.filter(is_filled(cells))
    if is_list(cells):
        size = np.bincount(nested.list_lengths(filled)).argmax()
        return Reals(VECTOR, np.full((1, size), np.nan, np.float32))
    sample = as_text(filled[:: len(filled) // 2000 + 1])
    amounts, is_category = _amounts(sample), re.search(f"{_TAG_LISTS}|{_CATEGORIES}", plain(name))
    is_fraction = matches(sample, r"^-?\p{Sc}|\p{Sc}$|^-?\d*[.,]\d+$").any() and not is_category
    if np.isnan(amounts).mean() <= _ODD_SHARE / 2 and (
        is_fraction or re.search(_AMOUNTS, plain(name))
    ):
        return Reals(NUMBER, np.full((1, 1), np.nan))
    phrases = {
        text for text in sample.to_pylist() if text.count(" ") >= 2 and not set(text) & set("|>")
    }
    is_prose = is_one_of(name, TITLES) or (2 * len(phrases) > len(sample) and not is_category)
    return Tokens(
        WORDS if is_prose else LABELS, Ragged(np.zeros(0, np.int64), np.zeros(2, np.int64))
    )


def stored_attribute(kind: str, arrays: Mapping[str, Any]) -> Attribute:
    if kind in (NUMBER, VECTOR):
        return Reals(kind, arrays["values"])
    return Tokens(kind, Ragged(arrays["tokens"].astype(np.int64), arrays["offsets"]))


def _text(name: str, cells: Column) -> Column:
    if is_list(cells):
        raise UserError(f"The attribute '{name}' was no vector before, and cannot become one.")
    return as_text(cells)


def is_filled(cells: Column) -> Mask:
    if is_list(cells):
        return nested.list_lengths(cells) > 0
    return ~matches(as_text(cells), f"^$|{MISSING_WORD}", ignore_case=True)


def _vectors(cells: Column, size: int) -> Floats:
    """Of unit length, or NaN where a cell is no list of so many numbers."""
    lists = nested.split_lists(cells)
    is_whole, vectors = (
        nested.list_lengths(lists) == size,
        np.full((len(cells), size), np.nan, np.float32),
    )
    if is_whole.any():
        given = as_numbers(pc.list_flatten(lists.filter(is_whole))).reshape(-1, size)
        vectors[is_whole] = given / np.linalg.norm(given, axis=1, keepdims=True).clip(1e-12)
    return vectors


def _amounts(cells: Column) -> Floats:
    """Numbers that may have a currency or unit, and marks between their thousands.

    Only the whole column can tell whether 1.299 and 1,299 are over a thousand.
    """
    spaced = pc.replace_substring_regex(cells.cast(TEXT), r"[\s\p{Zs}']", "")
    text = pc.replace_substring_regex(spaced, r"^[^\d.,+-]{1,4}|[^\d]{1,4}$", "")
    is_grouped = {
        mark: matches(text, rf"^-?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{other}\d*)?$")
        for mark, other in (",.", ".,")
    }
    is_decimal = {mark: (matches(text, rf"\{mark}\d*$") & ~is_grouped[mark]).any() for mark in ",."}
    is_money = matches(spaced, r"\p{Sc}").any()
    parts_thousands = {
        ",": not is_decimal[","],
        ".": not is_decimal["."] and (is_decimal[","] or is_money),
    }
    for mark in ",.":
        is_sure = matches(text, r"[.,].*[.,]")
        text = pc.if_else(
            is_grouped[mark] & (is_sure | parts_thousands[mark]),
            pc.replace_substring(text, mark, ""),
            text,
        )
    return as_numbers(text)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text[:_LONGEST_TEXT].casefold())


def _path(label: str) -> str:
    return ">".join(_LEVELS.split(label.strip().casefold()))


def _labels(text: str, marks: str) -> Iterator[str]:
    """A label such as `home > kitchen` or `home.kitchen` also gives those above it."""
    for path in filter(None, map(_path, re.split(marks, text))):
        levels = path.split(">")
        yield from (">".join(levels[:depth]) for depth in range(1, len(levels) + 1))


def _hashed(texts: list[Any], split: Any) -> Ragged:
    from sklearn.feature_extraction.text import HashingVectorizer  # slow, and often not needed

    hasher = HashingVectorizer(
        analyzer=split, n_features=2**31 - 1, norm=None, alternate_sign=False
    )
    return Ragged.of_matrix(hasher.transform(texts))


@compiled
def _overlaps(
    weighted: tuple[Ints, Ints, Floats],
    token_count: int,
    items: Ints,
    shares: Floats,
    candidates: Ints,
) -> Floats:
    offsets, codes, weights = weighted
    found, centre = np.zeros(candidates.shape, np.float32), np.zeros(token_count, np.float32)
    for row in range(len(items)):
        for place, item in enumerate(items[row]):
            for token in range(offsets[item], offsets[item + 1]):
                centre[codes[token]] += shares[row, place] * weights[token]
        for column, item in enumerate(candidates[row]):
            for token in range(offsets[item], offsets[item + 1]):
                found[row, column] += centre[codes[token]] * weights[token]
        for item in items[row]:
            for token in range(offsets[item], offsets[item + 1]):
                centre[codes[token]] = 0
    return found
