"""A large catalogue's best items for a prefix, without scoring them all."""

import numpy as np

from recbole_stchgat.data.ragged import Floats, Ints, Mask
from recbole_stchgat.ranking.network_scores import NetworkScores

FEWEST_ITEMS = 200_000  # below it, the exact product is about as fast
_TRAINING_VECTORS, _SHORTLIST = 4000, 2500


class VectorIndex:
    """Each pair of a vector's numbers takes 4 bits, so a scan reads a sixteenth of the table.

    Every item is scanned. Indexes that visit only a few clusters expect queries that lie among the
    items, which the vectors of sessions do not.
    """

    def __init__(self, table: Floats) -> None:
        import faiss  # slow, and seldom needed

        self.table, size = table, table.shape[1]
        parts = size if size % 2 else size // 2
        self._codes = faiss.IndexPQFastScan(size, parts, 4, faiss.METRIC_INNER_PRODUCT)
        self._codes.train(table[:: len(table) // _TRAINING_VECTORS + 1])
        self._codes.add(table[1:])

    def shortlist(self, queries: Floats, count: int) -> Ints:
        """[rows, more than `count`]: items among which nearly all of the best are."""
        return (
            self._codes.search(queries, min(max(_SHORTLIST, 2 * count), len(self.table) - 1))[1] + 1
        )


class IndexedScores(NetworkScores):
    """Every score is exact, but one of the best items may be overlooked."""

    def __init__(
        self, index: VectorIndex, queries: Floats, is_scored: Mask, vectors: Floats | None
    ) -> None:
        super().__init__(len(index.table), is_scored, vectors)
        self.index, self.queries = index, queries

    def best(self, count: int) -> Ints:
        items = self.index.shortlist(self.queries, count)
        order = np.argsort(-self.of(items), axis=1, kind="stable")[:, :count]
        return np.take_along_axis(items, order, 1) * self.is_scored[:, None]

    def of(self, items: Ints) -> Floats:
        table = self.index.table
        return np.stack(
            [table[row] @ query for row, query in zip(items, self.queries, strict=True)]
        )
