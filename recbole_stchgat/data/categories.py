"""Category nodes: the shop's own, or LDA topics with sessions as documents and items as words."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from recbole_stchgat.data.attribute_kinds import Tokens
from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.data.sessions import Sessions

NO_CATEGORY = -1
# A session is a very short document. With scikit-learn's small default prior, an item sticks
# to the first topic that it happens to meet; a prior of 1 lets it move to its companions.
LDA_OPTIONS = {
    "topic_word_prior": 1.0,
    "learning_offset": 1.0,
    "learning_decay": 0.5,
    "max_doc_update_iter": 10,
    "random_state": 0,
}
LDA_UPDATES = 32


@dataclass(frozen=True)
class TopicSettings:
    count: int
    top_items: int
    max_sessions: int | None
    prefers_shop: bool = False  # its own categories, if it has any, to LDA's


@dataclass(frozen=True)
class Categories:
    of_item: Ints  # [items]: the strongest topic, or NO_CATEGORY
    top_items: Ints  # [topics, k]

    def grown(self, item_count: int) -> "Categories":
        """With new items, which have none."""
        added = 0, item_count - len(self.of_item)
        return Categories(np.pad(self.of_item, added, constant_values=NO_CATEGORY), self.top_items)


def fit_categories(sessions: Sessions, item_count: int, settings: TopicSettings) -> Categories:
    """One online pass of LDA. An item in none of the fitted sessions has no category."""
    from sklearn.decomposition import LatentDirichletAllocation  # slow, and often not needed

    clicks = (np.ones(len(sessions.items), np.float32), sessions.items, sessions.offsets)
    counts = csr_array(clicks, shape=(len(sessions), item_count), copy=True)
    counts.sum_duplicates()
    # LDA's time goes per document, and those with the most items teach it the most.
    richest = np.argsort(np.diff(counts.indptr), kind="stable")[::-1][: settings.max_sessions]
    counts = counts[np.random.default_rng(0).permutation(richest)]
    seen = np.unique(counts.indices).astype(np.int64)

    batch_size = -(-len(richest) // LDA_UPDATES)
    lda = LatentDirichletAllocation(
        settings.count, batch_size=batch_size, total_samples=len(richest), **LDA_OPTIONS
    )
    strength = lda.partial_fit(counts[:, seen]).components_  # [topics, seen items]
    of_item = np.full(item_count, NO_CATEGORY)
    of_item[seen] = strength.argmax(0)
    ranked = np.argsort(-strength, axis=1, kind="stable")[:, : settings.top_items]
    return Categories(of_item, np.ascontiguousarray(seen[ranked]))


def shop_categories(labels: Tokens, sessions: Sessions, top_items: int) -> Categories | None:
    """An item's category is its rarest label, and a category's top items are its most clicked."""
    clicks = np.bincount(sessions.items)
    offsets, codes, weights = labels.weighted
    rarest = Ragged(codes, offsets).best(weights, np.ones(len(labels), np.int64)).head(len(clicks))
    (items,) = np.nonzero(rarest.lengths)
    if not len(items):
        return None
    of_item = np.full(len(clicks), NO_CATEGORY)
    of_item[items] = np.unique(rarest.values, return_inverse=True)[1]
    members = Ragged.from_pairs(of_item[items], items, of_item.max() + 1)
    top = members.best(clicks[members.values], np.full(len(members), top_items))
    places = top.offsets[:-1, None] + np.arange(top_items) % top.lengths[:, None]
    return Categories(of_item, top.values[places])
