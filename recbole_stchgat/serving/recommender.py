"""Recommendations from a trained model, in the user's own ids."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.summary import listed
from recbole_stchgat.errors import check_count, explaining_permissions
from recbole_stchgat.models.memory import keep_freed_memory
from recbole_stchgat.models.spec import ModelSpec
from recbole_stchgat.ranking.explain import Explanation, explain
from recbole_stchgat.ranking.query import Filters, Query
from recbole_stchgat.serving.events import EventReader
from recbole_stchgat.serving.inputs import (
    Clicks,
    Id,
    Times,
    filter_ids,
    read_session,
    read_sessions,
)
from recbole_stchgat.serving.recommendations import Recommendations, to_frame
from recbole_stchgat.serving.scoring import score_log
from recbole_stchgat.serving.vocabulary import Numbering, Vocabulary
from recbole_stchgat.storage.models import SavedModel, TrainedModel, save_model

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
        self._events = EventReader()
        self._options = LogOptions(**trained.log_options)
        self._own_folders: set[Path] = set()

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
        recommender._own_folders.add(Path(folder).resolve())
        return recommender

    @explaining_permissions()
    def save(self, folder: str | PathLike[str], overwrite: bool = False) -> None:
        """Write the model, with all that it has observed, for `load` and the command line.

        Args:
            folder: it is made if need be, and its other files are left alone.
            overwrite: replace another model there. This one may always replace itself.
        """
        path = Path(folder).resolve()
        save_model(
            SavedModel.of(self.trained), Path(folder), overwrite or path in self._own_folders
        )
        self._own_folders.add(path)

    def recommend(
        self,
        items: Any,
        k: int = 20,
        *,
        times: Times | None = None,
        exclude_clicked: bool = False,
        allow: Any = None,
        deny: Any = (),
        as_frame: bool = False,
        **log_options: Any,
    ) -> Any:
        """The likeliest next clicks of one session.

        Args:
            items: the ids clicked so far, oldest first, or a DataFrame of one session.
            k: how many to give. There may be fewer, if the filters leave fewer.
            times: the clicks' times, as `datetime`s or seconds since 1970.
            exclude_clicked: leave out the session's own items.
            allow: give only these ids. It is a collection, a DataFrame or the `Path` of a file.
            deny: never give these ids. No filter changes the order of the rest.
            as_frame: return a pandas DataFrame of session, rank, item, score and source.

        Returns:
            `Recommendations`: a list of `(item, score)`, best first.

        Example::

            recommender.recommend(["a", "b"], k=5, exclude_clicked=True)
        """
        options = self._reading(log_options)
        clicks = read_session(items, times, options)
        results = list(self._answers(clicks, k, exclude_clicked, allow, deny, options))
        return to_frame(results) if as_frame else results[0]

    def recommend_many(
        self, sessions: Any, k: int = 20, *, as_frame: bool = False, **options: Any
    ) -> Any:
        """`recommend` for each of many sessions, and much faster than one at a time.

        Args:
            sessions: a list of lists of ids, or a log. The rest are as for `recommend`, with a
                list of `times` for each session.

        Returns:
            A list of `Recommendations`. For a log, they come in the order in which the sessions
            ended (without times, that of the log), and each has its `session`.

        Example::

            recommender.recommend_many(clicks, k=5, as_frame=True)
        """
        results = self.recommend_each(sessions, k, **options)
        return to_frame(results) if as_frame else list(results)

    def recommend_each(
        self,
        sessions: Any,
        k: int = 20,
        *,
        times: Iterable[Times] | None = None,
        exclude_clicked: bool = False,
        allow: Any = None,
        deny: Any = (),
        **log_options: Any,
    ) -> Iterator[Recommendations]:
        """As `recommend_many`, but an iterator, so that few results are in memory at once."""
        options = self._reading(log_options)
        clicks = read_sessions(sessions, times, options)
        if clicks.log is not None:
            log = clicks.log.with_empty_sessions()
            clicks = Clicks(log.sessions, log.items, log)
        return self._answers(clicks, k, exclude_clicked, allow, deny, options)

    def explain(
        self,
        items: Any,
        recommended: Iterable[Id | tuple[str, float]],
        *,
        times: Times | None = None,
    ) -> Mapping[str, Explanation]:
        """Where each recommended item came from, and what lifted it.

        Args:
            items: the session, as for `recommend`; so are its `times`.
            recommended: ids, or the result of `recommend`. Unknown ones are left out.

        Example::

            recommender.explain(["a"], recommender.recommend(["a"], k=3))
        """
        snapshot, numbering = self.pipeline.snapshot, Numbering(self.vocabulary)
        session = _numbered(read_session(items, times, self._options), numbering)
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
                events, or a log. A session may go on in a later call. A list of lists of ids is
                taken as finished sessions.
            times: for lists of ids, a list of times for each.

        Example::

            recommender.observe({"session": "s1", "item": "just-published"})
        """
        clicks, keys = self._events.read(sessions, times, self._reading(log_options))
        is_open = self.pipeline.index is not None
        vocabulary = self.vocabulary if is_open else Numbering(self.vocabulary)
        self.pipeline.observe(_numbered(clicks, vocabulary), keys)

    def evaluate(
        self,
        clicks: Any,
        *,
        exclude_clicked: bool = False,
        allow: Any = None,
        deny: Any = (),
        recommendations: Any = None,
        **log_options: Any,
    ) -> dict[str, Any]:
        """Score the model on newer sessions. The model is left as it was.

        Every click after a session's first is a target. Sessions that end within the training
        period, or before the latest observed event, are left out.

        Args:
            clicks: a log, or a list of lists of ids.
            exclude_clicked: with `allow` and `deny`, filter as `recommend` does. A target that is
                filtered out is a miss.
            recommendations: a DataFrame or file of another system's lists, to score beside ours.

        Returns:
            The frozen figures as fractions, under "hit@20" and so on. "test", "test_live",
            "test_network" and "test_rule" are as in a run's result, and "test_other" is the other
            system's.

        Example::

            recommender.evaluate(newer_clicks)["hit@20"]
        """
        options = self._reading(log_options)
        snapshot, numbering = self.pipeline.snapshot, Numbering(self.vocabulary)
        given = read_sessions(clicks, None, options)
        given = replace(given, sessions=_numbered(given, numbering))
        filters = _filters(numbering, exclude_clicked, allow, deny, options)
        return score_log(self.trained, snapshot, given, numbering, filters, recommendations)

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

    def _answers(
        self,
        clicks: Clicks,
        k: int,
        exclude_clicked: bool,
        allow: Any,
        deny: Any,
        options: LogOptions,
    ) -> Iterator[Recommendations]:
        # The snapshot comes first: `observe` numbers an item before it counts it.
        snapshot, numbering = self.pipeline.snapshot, Numbering(self.vocabulary)
        sessions, k = _numbered(clicks, numbering), check_count("k", k)
        filters, names = (
            _filters(numbering, exclude_clicked, allow, deny, options),
            iter(clicks.names()),
        )

        def answers(query: Query) -> Iterator[Recommendations]:
            best = self.pipeline.best(query, k, filters)
            rows = zip(
                best.items.tolist(), best.scores.tolist(), query.starts, query.stops, strict=True
            )
            for items, scores, start, stop in rows:
                pairs = zip(items, scores, strict=True)
                result = Recommendations((numbering[i], s) for i, s in pairs if s > -np.inf)
                own = dict.fromkeys(sessions.items[start:stop].tolist())
                result.unknown = [numbering[item] for item in own if item >= numbering.known]
                result.popular, result.session = len(result.unknown) == len(own), next(names)
                yield result

        return (r for query in self.pipeline.queries(sessions, snapshot) for r in answers(query))


def _numbered(clicks: Clicks, vocabulary: Vocabulary | Numbering) -> Sessions:
    """A log may list ids that none of its sessions holds, and those get no number."""
    used = np.unique(clicks.sessions.items)
    numbers = np.zeros(len(clicks.items), np.int64)
    numbers[used] = vocabulary.add([clicks.items[item] for item in used.tolist()])
    return clicks.sessions.renumbered(numbers)


def _filters(
    numbering: Numbering, exclude_clicked: bool, allow: Any, deny: Any, options: LogOptions
) -> Filters:
    def numbers(name: str, given: Any) -> list[int]:
        ids = filter_ids(given, options.encoding)
        found = list(map(numbering.find, ids))
        if isinstance(given, PathLike) and 0 in found:
            unknown = [item for item, number in zip(ids, found, strict=True) if not number]
            logger.warning("`%s`: the model has never met %s.", name, listed(unknown, 5))
        return found

    denied = [] if deny is None else numbers("deny", deny)
    if allow is None and not denied:
        return Filters(exclude_clicked)
    is_banned = np.full(len(numbering), allow is not None)
    if allow is not None:
        is_banned[numbers("allow", allow)] = False
    is_banned[denied] = True
    return Filters(exclude_clicked, is_banned)
