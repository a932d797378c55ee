"""Recommendations from a trained model, in the user's own ids."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from recbole_stchgat.data.attributes import Attributes
from recbole_stchgat.data.logs.catalogue import ITEM, read_catalogue
from recbole_stchgat.data.logs.options import LogOptions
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
from recbole_stchgat.serving.events import read_events
from recbole_stchgat.serving.filters import GivenFilters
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


class Recommender:
    """A trained model, ready to recommend. Get one from `fit` or `Recommender.load`.

    Ids may be text or whole numbers, and come back as text. Wherever a method takes a log, that is
    a pandas or Polars DataFrame, an Arrow table or a path, and further keyword arguments say how to
    read it, as for `prepare`. Every method raises `UserError` for an argument that it refuses, and
    may be called from several threads. It can be pickled, to send it to other processes.

    Example::

        Recommender.load("out").recommend(["81766", "31331"], k=20)
    """

    def __init__(self, trained: TrainedModel) -> None:
        keep_freed_memory()
        self.trained, self.pipeline = trained, trained.pipeline
        self.vocabulary = Vocabulary(trained.tokens)
        self._options = LogOptions(**trained.log_options)
        self._own_files: set[str | None] = set()  # digests of what it was read from or saved as

    @classmethod
    @explaining_permissions()
    def load(
        cls,
        folder: str | PathLike[str],
        rerank: bool = True,
        use_gpu: bool = False,
        model: str | type | None = None,
    ) -> Self:
        """Open a saved model. This runs no code from the folder.

        Args:
            folder: a run's output folder, or one that `save` wrote.
            rerank: False lets the network rank alone.
            use_gpu: run the network on the first GPU, if there is one.
            model: needed only for a class of your own: the class, or its import path.
        """
        saved = SavedModel.read(Path(folder))
        recommender = cls._restored(saved, saved.spec(model), rerank, use_gpu)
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
        deny: Any = (),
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
        filters = GivenFilters(exclude_clicked, allow, deny, where)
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
        deny: Any = (),
        where: Mapping[str, Any] | None = None,
        **log_options: Any,
    ) -> Iterator[Recommendations]:
        """As `recommend_many`, but an iterator, so that few results are in memory at once."""
        options = self._reading(log_options)
        clicks = read_sessions(sessions, times, options)
        if clicks.log is not None:
            log = clicks.log.with_empty_sessions()
            clicks = Clicks(log.sessions, log.items, log)
        filters = GivenFilters(exclude_clicked, allow, deny, where)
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
        deny: Any = (),
        where: Mapping[str, Any] | None = None,
    ) -> Iterator[Recommendations]:
        """`similar` for each of `items` or, by default, for every item that is on offer."""
        if items is None:
            snapshot, ids = self.pipeline.snapshot, self.vocabulary.tokens
            withdrawn = set(
                np.flatnonzero(snapshot.attributes.is_withdrawn).tolist() if snapshot else ()
            )
            ids = [name for number, name in enumerate(ids) if number and number not in withdrawn]
        else:
            ids = id_list(items)
        if unknown := [item for item in ids if item not in self.vocabulary.numbers]:
            raise UserError(f"The model has never met {listed(unknown, 5)}.")
        clicks = Clicks(Sessions.untimed(np.arange(len(ids)), np.ones(len(ids), np.int64)), ids)
        filters = GivenFilters(True, allow, deny, where)
        results = self._answers(clicks, k, filters, self._options, nearest_items)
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
        clicks = read_session(items, times, self._options)
        clicks = clicks.tagged(events, user, context_of(context, self._options))
        clicks = clicks.without_placeholders(self.vocabulary.numbers, self._options)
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
        numbered = _numbered(clicks, self.vocabulary if index else Numbering(self.vocabulary))
        if index is not None and clicks.descriptions is not None:
            index.change_attributes(lambda known: known.meeting(numbered, clicks.descriptions))
        self.pipeline.observe(numbered, keys, pause)

    @explaining_permissions()
    def update_catalogue(self, catalogue: Any, **log_options: Any) -> None:
        """Add items, or change their attributes. They can be recommended at once.

        Args:
            catalogue: a table or file as for `fit`, or dicts. An empty cell changes nothing. A new
                column serves `where`, but ranking reads only those that it was trained with.

        Example::

            recommender.update_catalogue({"item": "new", "category": "shoes"})
        """
        index, table = (
            self._index(),
            read_catalogue(
                catalogue, self._reading(log_options), self.vocabulary.numbers, Summary()
            ),
        )
        index.snapshot.attributes.check(table)
        if not self._reads_attributes(index.snapshot):
            logger.warning(
                "This model does not rank by attributes. They serve `where` and similar."
            )
        items = self.vocabulary.add(table[ITEM].to_pylist())
        index.change_attributes(lambda known: known.listing(items, table))

    def withdraw(self, items: Any) -> None:
        """Never recommend these ids again, unless `update_catalogue` lists them anew.

        Example::

            recommender.withdraw(["sold-out"])
        """
        index, numbers = (
            self._index(),
            self.vocabulary.add(filter_ids(items, self._options.encoding)),
        )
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
        deny: Any = (),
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
        filters = GivenFilters(exclude_clicked, allow, deny, where).resolved(
            numbering, known, options.encoding
        )
        return score_log(
            self.trained,
            snapshot,
            replace(given, sessions=sessions),
            numbering,
            filters,
            recommendations,
        )

    def __repr__(self) -> str:
        name = self.pipeline.scorer.settings.model.name
        return f"<Recommender: {name}, {len(self.vocabulary.tokens) - 1:,} items>"

    def __reduce__(self) -> tuple[Any, ...]:
        spec = self.pipeline.scorer.settings.model
        return self._restored, (SavedModel.of(self.trained), spec, self.pipeline.rerank, False)

    @classmethod
    def _restored(cls, saved: SavedModel, spec: ModelSpec, rerank: bool, use_gpu: bool) -> Self:
        trained = saved.restore(spec, use_gpu)
        trained.pipeline.rerank = rerank
        return cls(trained)

    def _reading(self, given: Mapping[str, Any]) -> LogOptions:
        return self._options.updated(given)

    def _index(self) -> ClickIndex:
        if self.pipeline.index is None:
            raise UserError(
                "This model keeps no attributes, since it is from release 0.1 or ranks by its "
                "network alone. Train it again with a `catalogue`."
            )
        return self.pipeline.index

    def _reads_attributes(self, snapshot: Snapshot | None) -> bool:
        return bool(self.pipeline.is_reranked and snapshot and snapshot.attributes.useful)

    def _view(self, clicks: Clicks) -> tuple[Snapshot | None, Numbering, Sessions]:
        """What one call sees, which later events do not change."""
        # The snapshot comes first: `observe` numbers an item before it counts it.
        snapshot, numbering = self.pipeline.snapshot, Numbering(self.vocabulary)
        sessions = _numbered(clicks, numbering)
        if snapshot is not None and clicks.descriptions is not None:
            known = snapshot.attributes.meeting(sessions, clicks.descriptions)
            snapshot = replace(snapshot, attributes=known)
        return snapshot, numbering, sessions

    def _answers(
        self, clicks: Clicks, k: int, given: GivenFilters, options: LogOptions, method: Method
    ) -> Iterator[Recommendations]:
        clicks = clicks.without_placeholders(self.vocabulary.numbers, options)
        snapshot, numbering, sessions = self._view(clicks)
        filters = given.resolved(
            numbering, snapshot.attributes if snapshot else Attributes(), options.encoding
        )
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


def _numbered(clicks: Clicks, vocabulary: Vocabulary | Numbering) -> Sessions:
    """A log may list ids that none of its sessions holds, and those get no number."""
    used = np.unique(clicks.sessions.items)
    numbers = np.zeros(len(clicks.items), np.int64)
    numbers[used] = vocabulary.add([clicks.items[item] for item in used.tolist()])
    return clicks.sessions.renumbered(numbers)
