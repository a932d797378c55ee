"""The `Recommender` that users get, which can also go on training."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from recbole_stchgat.errors import check_count, explaining_permissions
from recbole_stchgat.serving.inputs import Clicks, read_sessions
from recbole_stchgat.serving.journal import Journal, apply_changes, finished_sessions, held_by
from recbole_stchgat.serving.recommender import ServingRecommender
from recbole_stchgat.storage.models import model_files
from recbole_stchgat.updating.report import UpdateReport


class Recommender(ServingRecommender):
    """A trained model, ready to recommend. Get one from `fit` or `Recommender.load`.

    Ids may be text or whole numbers, and come back as text. Wherever a method takes a log, that is
    a pandas or Polars DataFrame, an Arrow table or a path, and further keyword arguments say how to
    read it, as for `prepare`. Every method raises `UserError` for an argument that it refuses, and
    all but `update` may be called from several threads. It can be pickled, for other processes.

    Example::

        Recommender.load("out").recommend(["81766", "31331"], k=20)
    """

    @explaining_permissions()
    def update(
        self, clicks: Any, catalogue: Any = None, *, epochs: int | None = None, **log_options: Any
    ) -> UpdateReport:
        """Go on training with newer clicks, in a fraction of the time of a new `fit`.

        New items join the network. The latest sessions are validation: if they find the new network
        worse, the old one stays, and only the counts take in the clicks.

        Args:
            clicks: a log. What the model has already learned or observed of it counts once.
            catalogue: new or changed items, as for `update_catalogue`.
            epochs: passes over the new sessions.

        Returns:
            An `UpdateReport`, which prints as a few sentences.

        Example::

            print(recommender.update(yesterdays_clicks))
        """
        options = self._reading(log_options)
        given = read_sessions(clicks, None, options)
        return self._update(
            given.without_placeholders(self.vocabulary.numbers, options), catalogue, epochs
        )

    def update_from_server(
        self, folder: Path, address: Any, catalogue: Any = None, epochs: int | None = None
    ) -> UpdateReport:
        """`update` with the event log of the server of `folder`, from which it was loaded."""
        is_held = held_by(self.trained, model_files(folder)[0].stat().st_mtime)
        with Journal.open(folder, address, must_exist=True) as journal:
            logged = [entry for page in journal.events() for entry in page]
        new = [entry for entry in logged if not is_held(entry)]
        clicks = finished_sessions(
            [entry for entry in new if entry.event.is_wanted(self.log_options)]
        )
        report = self._update(clicks, catalogue, epochs, are_all_new=True)
        if new:
            self.trained = replace(self.trained, events_until=logged[-1].position)
        return report

    def take_changes(self, folder: Path, address: Any) -> None:
        """Those that a server was sent for the catalogue, and the visitors that it forgot."""
        with Journal.open(folder, address, must_exist=True) as journal:
            for page in journal.changes():
                apply_changes(page, self)

    def _update(
        self, clicks: Clicks, catalogue: Any, epochs: int | None, are_all_new: bool = False
    ) -> UpdateReport:
        from recbole_stchgat.updating.update import EPOCHS, update_model  # slow, with training

        epochs = check_count("epochs", EPOCHS if epochs is None else epochs)
        if catalogue is not None:
            self.update_catalogue(catalogue)
        trained, report = update_model(self.trained, clicks, epochs, are_all_new)
        trained.pipeline.rerank = self.pipeline.rerank
        trained.pipeline.is_exact = self.pipeline.is_exact
        self._use(trained)
        return report
