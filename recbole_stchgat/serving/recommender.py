"""Recommendations from a trained model, in the user's own ids."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from recbole_stchgat.data.attributes import Attributes
from recbole_stchgat.data.logs.catalogue import ITEM, read_catalogue
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.summary import Summary, listed
from recbole_stchgat.data.tags import VISITOR
from recbole_stchgat.errors import UserError, check_count, explaining_permissions
from recbole_stchgat.evaluation.evaluator import Method
from recbole_stchgat.models.memory import keep_freed_memory
from recbole_stchgat.models.spec import ModelSpec
from recbole_stchgat.ranking.explain import Explanation, explain
from recbole_stchgat.ranking.index import ClickIndex, Snapshot
from recbole_stchgat.ranking.neighbours import nearest_items
from recbole_stchgat.ranking.query import Query
from recbole_stchgat.serving.events import are_events, read_events
from recbole_stchgat.serving.export import write_tables
from recbole_stchgat.serving.filters import GivenFilters, IdSets
from recbole_stchgat.serving.inputs import (
    Clicks,
    Id,
    Times,
    context_of,
    filter_ids,
    given_tag,
    id_list,
    read_session,
    read_sessions,
)
from recbole_stchgat.serving.recommendations import NEXT_CLICKS, Recommendations
from recbole_stchgat.serving.scoring import score_log
from recbole_stchgat.serving.vocabulary import Numbering, Vocabulary
from recbole_stchgat.storage.models import SavedModel, TrainedModel, model_digest, save_model

logger = logging.getLogger(__name__)


class ServingRecommender:
    """All that a `Recommender` does without training."""

    def __init__(self, trained: TrainedModel) -> None:
        keep_freed_memory()
        self._own_files: set[str | None] = set()  # digests of what it was read from or saved as
        self._restrictions: tuple[Any, Any] = None, None
        self._use(trained)

    def _use(self, trained: TrainedModel) -> None:
        self.trained, self.pipeline = trained, trained.pipeline
        self.vocabulary = Vocabulary(trained.tokens)
        self.log_options = LogOptions(**trained.log_options)
        self._id_sets = IdSets(self.vocabulary)
        self.restrict(*self._restrictions)

    @classmethod
    @explaining_permissions()
    def load(
        cls,
        folder: str | PathLike[str],
        rerank: bool = True,
        use_gpu: bool = False,
        model: str | type | None = None,
        exact: bool = False,
    ) -> Self:
        """Open a saved model. This runs no code from the folder.

        Args:
            folder: a run's output folder, or one that `save` wrote.
            rerank: False lets the network rank alone.
            use_gpu: run the network on the first GPU, if there is one.
            model: needed only for a class of your own: the class, or its import path.
            exact: score every item even if there are over 200,000, in place of using an index.
        """
        saved = SavedModel.read(Path(folder))
        recommender = cls._restored(saved, saved.spec(model), rerank, use_gpu, exact)
        recommender._own_files.add(model_digest(Path(folder)))
        return recommender

    @explaining_permissions()
    def save(self, folder: str | PathLike[str], overwrite: bool = False) -> None:
        """Write the model, with all that it has observed, for `load` and the command line.

        Args:
            folder: it is made if need be, and its other files are left alone.
            overwrite: replace another model there. This one may always replace itself.
        """
        is_own = model_digest(Path(folder)) in self._own_files
        save_model(SavedModel.of(self.trained), Path(folder), overwrite or is_own)
        self._own_files.add(model_digest(Path(folder)))

    def recommend(
        self,
        items: Any,
        k: int = 20,
        *,
        times: Times | None = None,
        events: Iterable[str] | None = None,
        user: Id | None = None,
        context: Mapping[str, Any] | None = None,
        exclude_clicked: bool = False,
        allow: Any = None,
        deny: Any = None,
        where: Mapping[str, Any] | None = None,
        as_frame: bool = False,
        **log_options: Any,
    ) -> Any:
        """The likeliest next clicks of one session.

        Args:
            items: the ids clicked so far, oldest first, or a DataFrame of one session.
            k: how many to give. There may be fewer, if the filters leave fewer.
            times: the clicks' times, as `datetime`s or seconds since 1970.
            events: the clicks' event types, such as "view" or "cart".
            user: the visitor's id, by which earlier sessions are found.
            context: values of the model's context columns, such as `{"device": "phone"}`.
            exclude_clicked: leave out the session's own items.
            allow: give only these ids. It is a collection, a DataFrame or the `Path` of a file.
            deny: never give these ids.
            where: give only items with these attributes, such as `{"brand": ["a", "b"],
                "price": (10, 50)}`. No filter changes the order of the rest.
            as_frame: return a pandas DataFrame of session, rank, item, score and source.

        Returns:
            `Recommendations`: a list of `(item, score)`, best first.

        Example::

            recommender.recommend(["a", "b"], k=5, exclude_clicked=True)
        """
        options = self._reading(log_options)
        clicks = read_session(items, times, options).tagged(
            events, user, context_of(context, options)
        )
        filters = self._filters(exclude_clicked, allow, deny, where, options)
        results = list(self._answers(clicks, k, filters, options, self.pipeline.best))
        return NEXT_CLICKS.to_frame(results) if as_frame else results[0]

    def recommend_many(
        self, sessions: Any, k: int = 20, *, as_frame: bool = False, **options: Any
    ) -> Any:
        """`recommend` for each of many sessions, and much faster than one at a time.

        Args:
            sessions: a list of lists of ids, or a log. The rest are as for `recommend`, with a
                list of `times` for each session. Event types, users and context come in a log.

        Returns:
            A list of `Recommendations`. For a log, they come in the order in which the sessions
            ended (without times, that of the log), and each has its `session`.

        Example::

            recommender.recommend_many(clicks, k=5, as_frame=True)
        """
        results = self.recommend_each(sessions, k, **options)
        return NEXT_CLICKS.to_frame(results) if as_frame else list(results)

    def recommend_each(
        self,
        sessions: Any,
        k: int = 20,
        *,
        times: Iterable[Times] | None = None,
        exclude_clicked: bool = False,
        allow: Any = None,
        deny: Any = None,
        where: Mapping[str, Any] | None = None,
        **log_options: Any,
    ) -> Iterator[Recommendations]:
        """As `recommend_many`, but an iterator, so that few results are in memory at once."""
        options = self._reading(log_options)
        clicks = read_sessions(sessions, times, options)
        if clicks.log is not None:
            log = clicks.log.with_empty_sessions()
            clicks = Clicks(log.sessions, log.items, log)
        filters = self._filters(exclude_clicked, allow, deny, where, options)
        return self._answers(clicks, k, filters, options, self.pipeline.best)

    def similar(self, item: Id, k: int = 20, **filters: Any) -> Recommendations:
        """The items that are most like one item, by the network, co-visits and attributes.

        Args:
            item: it may be new, or only in the catalogue. One that is unknown is refused.
            **filters: `allow`, `deny` and `where`, as for `recommend`.

        Example::

            recommender.similar("a", k=5)
        """
        return next(self.similar_each([item], k, **filters))

    def similar_each(
        self,
        items: Iterable[Id] | None = None,
        k: int = 20,
        *,
        allow: Any = None,
        deny: Any = None,
        where: Mapping[str, Any] | None = None,
    ) -> Iterator[Recommendations]:
        """`similar` for each of `items` or, by default, for every item that is on offer."""
        if items is None:
            ids = [self.vocabulary.tokens[item] for item in self._on_offer()]
        else:
            ids = id_list(items)
        if unknown := [item for item in ids if item not in self.vocabulary.numbers]:
            raise UserError(f"The model has never met {listed(unknown, 5)}.")
        clicks = Clicks(Sessions.untimed(np.arange(len(ids)), np.ones(len(ids), np.int64)), ids)
        filters = self._filters(True, allow, deny, where, self.log_options)
        results = self._answers(clicks, k, filters, self.log_options, nearest_items)
        return map(_named, results, ids)

    def explain(
        self,
        items: Any,
        recommended: Iterable[Id | tuple[str, float]],
        *,
        times: Times | None = None,
        events: Iterable[str] | None = None,
        user: Id | None = None,
        context: Mapping[str, Any] | None = None,
    ) -> Mapping[str, Explanation]:
        """Where each recommended item came from, and what lifted it.

        Args:
            items: the session, as for `recommend`; so are `times`, `events`, `user` and `context`.
            recommended: ids, or the result of `recommend`. Unknown ones are left out.

        Example::

            recommender.explain(["a"], recommender.recommend(["a"], k=3))
        """
        clicks = read_session(items, times, self.log_options)
        clicks = clicks.tagged(events, user, context_of(context, self.log_options))
        clicks = clicks.without_placeholders(self.vocabulary.numbers, self.log_options)
        snapshot, numbering, session = self._view(clicks)
        if isinstance(recommended, list):
            recommended = [pair[0] if isinstance(pair, tuple) else pair for pair in recommended]
        wanted = list(filter(None, map(numbering.find, filter_ids(recommended, "utf-8"))))
        query = next(self.pipeline.queries(session, snapshot))
        found = explain(self.pipeline, query, wanted)
        return dict(zip(map(numbering.__getitem__, wanted), found, strict=True))

    def observe(
        self, sessions: Any, *, times: Iterable[Times] | None = None, **log_options: Any
    ) -> None:
        """Count new clicks at once, with no training. A new item can then be recommended.

        Send each click once. If any is refused, none of the call's is counted.

        Args:
            sessions: an event such as `{"session": "s1", "item": "a", "time": now}`, a list of
                events, or a log. An event may also have `event`, `user` and `context`. A session
                may go on in a later call. A list of lists of ids is taken as finished sessions.
            times: for lists of ids, a list of times for each.

        Example::

            recommender.observe({"session": "s1", "item": "just-published"})
        """
        options = self._reading(log_options)
        clicks, keys, pause = read_events(sessions, times, options)
        clicks = clicks.without_placeholders(self.vocabulary.numbers, options)
        index = self.pipeline.index
        numbered = clicks.numbered(self.vocabulary if index else Numbering(self.vocabulary))
        if index is not None and clicks.descriptions is not None:
            index.change_attributes(lambda known: known.meeting(numbered, clicks.descriptions))
        # The events of a server's log count in its order, however they are cut into calls.
        self.pipeline.observe(numbered, keys, pause, in_order=are_events(sessions))

    def restrict(self, allow: Any = None, deny: Any = None) -> None:
        """Set filters that hold for every later call, beside its own, and cost it no time.

        They replace those of an earlier `restrict`, and are not saved with the model.

        Example::

            recommender.restrict(deny=Path("sold-out.txt"))
        """
        encoding = self.log_options.encoding
        standing = GivenFilters().with_ids(allow, deny, self._id_sets, encoding)
        allowed, denied = (
            sets[0].ids if sets else None for sets in (standing.allowed, standing.denied)
        )
        self._standing, self._restrictions = standing, (allowed, denied)

    @explaining_permissions()
    def update_catalogue(self, catalogue: Any, **log_options: Any) -> None:
        """Add items, or change their attributes. They can be recommended at once.

        Args:
            catalogue: a table or file as for `fit`, or dicts. An empty cell changes nothing. A new
                column serves `where`, but ranking reads only those that it was trained with.

        Example::

            recommender.update_catalogue({"item": "new", "category": "shoes"})
        """
        index, table = self._index(), self.checked_catalogue(catalogue, **log_options)
        if not (
            self._reads_attributes(index.snapshot) or index.snapshot.attributes.is_listed.any()
        ):
            logger.warning(
                "This model does not rank by attributes. They serve `where` and similar."
            )
        items = self.vocabulary.add(table[ITEM].to_pylist())
        index.change_attributes(lambda known: known.listing(items, table))

    def checked_catalogue(self, catalogue: Any, **log_options: Any) -> pa.Table:
        """Read it as `update_catalogue` does, and refuse what that would, but change nothing."""
        attributes, options = self._index().snapshot.attributes, self._reading(log_options)
        table = read_catalogue(catalogue, options, self.vocabulary.numbers, Summary())
        attributes.check(table)
        return table

    def withdraw(self, items: Any) -> None:
        """Never recommend these ids again, until a catalogue has false in its column "withdrawn".

        Example::

            recommender.withdraw(["sold-out"])
        """
        index = self._index()
        numbers = self.vocabulary.add(filter_ids(items, self.log_options.encoding))
        index.change_attributes(lambda known: known.withdrawing(numbers))

    def forget(self, user: Id) -> int:
        """Delete a visitor's history, and return its number of clicks. They stay, anonymous.

        Example::

            recommender.forget("user-17"); recommender.save("model")
        """
        index, visitor = self.pipeline.index, given_tag(VISITOR, user)
        return index.forget(visitor) if index and visitor else 0

    def evaluate(
        self,
        clicks: Any,
        *,
        exclude_clicked: bool = False,
        allow: Any = None,
        deny: Any = None,
        where: Mapping[str, Any] | None = None,
        recommendations: Any = None,
        **log_options: Any,
    ) -> dict[str, Any]:
        """Score the model on newer sessions. The model is left as it was.

        Every click after a session's first is a target. Sessions that end within the training
        period, or before the latest observed event, are left out.

        Args:
            clicks: a log, or a list of lists of ids.
            exclude_clicked: with `allow`, `deny` and `where`, filter as `recommend` does. A target
                that is filtered out is a miss.
            recommendations: a DataFrame or file of another system's lists, to score beside ours.

        Returns:
            The frozen figures as fractions, under "hit@20" and so on. "test", "test_live",
            "test_network" and "test_rule" are as in a run's result, and "test_other" is the other
            system's.

        Example::

            recommender.evaluate(newer_clicks)["hit@20"]
        """
        options = self._reading(log_options)
        given = read_sessions(clicks, None, options)
        snapshot, numbering, sessions = self._view(given)
        known = snapshot.attributes if snapshot else Attributes()
        known = replace(known, is_withdrawn=np.zeros(1, bool))  # they were on offer at the time
        filters = self._filters(exclude_clicked, allow, deny, where, options)
        return score_log(
            self.trained,
            snapshot,
            replace(given, sessions=sessions),
            numbering,
            filters.resolved(numbering, known),
            recommendations,
        )

    @explaining_permissions()
    def export(
        self, folder: str | PathLike[str], k: int = 20, overwrite: bool = False, **filters: Any
    ) -> list[Path]:
        """Write vectors.parquet and similar.parquet for use elsewhere, and return their paths.

        Args:
            k: the neighbours of each item.
            overwrite: replace files of those names.
            **filters: `allow`, `deny` and `where`, for the neighbours.

        Example::

            recommender.export("tables", k=10)
        """
        neighbours = self.similar_each(None, k, **filters)
        vectors, ids = self.pipeline.scorer.item_vectors, self.vocabulary.tokens
        return write_tables(Path(folder), neighbours, ids, vectors, self._on_offer(), overwrite)

    def __repr__(self) -> str:
        name = self.pipeline.scorer.settings.model.name
        return f"<Recommender: {name}, {len(self.vocabulary.tokens) - 1:,} items>"

    def __reduce__(self) -> tuple[Any, ...]:
        pipeline = self.pipeline
        loading = pipeline.scorer.settings.model, pipeline.rerank, False, pipeline.is_exact
        return self._restored, (SavedModel.of(self.trained), *loading), self._restrictions

    def __setstate__(self, restrictions: tuple[Any, Any]) -> None:
        self.restrict(*restrictions)

    @classmethod
    def _restored(
        cls, saved: SavedModel, spec: ModelSpec, rerank: bool, use_gpu: bool, exact: bool
    ) -> Self:
        trained = saved.restore(spec, use_gpu)
        trained.pipeline.rerank, trained.pipeline.is_exact = rerank, exact
        return cls(trained)

    def _reading(self, given: Mapping[str, Any]) -> LogOptions:
        return self.log_options.updated(given)

    def _filters(
        self, exclude_clicked: bool, allow: Any, deny: Any, where: Any, options: LogOptions
    ) -> GivenFilters:
        given = replace(self._standing, exclude_clicked=exclude_clicked, where=where)
        return given.with_ids(allow, deny, self._id_sets, options.encoding)

    def _index(self) -> ClickIndex:
        if self.pipeline.index is None:
            raise UserError(
                "This model keeps no attributes, since it is from release 0.1 or ranks by its "
                "network alone. Train it again with a `catalogue`."
            )
        return self.pipeline.index

    def _on_offer(self) -> Ints:
        snapshot, items = self.pipeline.snapshot, np.arange(1, len(self.vocabulary.tokens))
        known = snapshot.attributes if snapshot else Attributes()
        return items[~known.is_withdrawn[known.rows(items)]]

    def _reads_attributes(self, snapshot: Snapshot | None) -> bool:
        return bool(self.pipeline.is_reranked and snapshot and snapshot.attributes.useful)

    def _view(self, clicks: Clicks) -> tuple[Snapshot | None, Numbering, Sessions]:
        """What one call sees, which later events do not change."""
        # The snapshot comes first: `observe` numbers an item before it counts it.
        snapshot, numbering = self.pipeline.snapshot, Numbering(self.vocabulary)
        sessions = clicks.numbered(numbering)
        if snapshot is not None and clicks.descriptions is not None:
            known = snapshot.attributes.meeting(sessions, clicks.descriptions)
            snapshot = replace(snapshot, attributes=known)
        return snapshot, numbering, sessions

    def _answers(
        self, clicks: Clicks, k: int, given: GivenFilters, options: LogOptions, method: Method
    ) -> Iterator[Recommendations]:
        clicks = clicks.without_placeholders(self.vocabulary.numbers, options)
        snapshot, numbering, sessions = self._view(clicks)
        filters = given.resolved(numbering, snapshot.attributes if snapshot else Attributes())
        k, names = check_count("k", k), iter(clicks.names())

        def is_a_clue(item: int) -> bool:
            if item < self.pipeline.scorer.dataset.item_num:
                return True
            is_described = self._reads_attributes(snapshot) and item < numbering.known
            return is_described or bool(snapshot and snapshot.clicks.holds(item))

        def answers(query: Query) -> Iterator[Recommendations]:
            best = method(query, k, filters)
            rows = zip(
                best.items.tolist(), best.scores.tolist(), query.starts, query.stops, strict=True
            )
            for items, scores, start, stop in rows:
                pairs = zip(items, scores, strict=True)
                result = Recommendations((numbering[i], s) for i, s in pairs if s > -np.inf)
                own = dict.fromkeys(sessions.items[start:stop].tolist())
                result.unknown = [numbering[item] for item in own if item >= numbering.known]
                result.popular, result.session = not any(map(is_a_clue, own)), next(names)
                yield result

        return (r for query in self.pipeline.queries(sessions, snapshot) for r in answers(query))


def _named(result: Recommendations, name: str) -> Recommendations:
    result.session = name
    return result
