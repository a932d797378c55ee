"""Going on with a trained network, on newer sessions and a sample of its old ones."""

import numpy as np
from recbole.utils import init_seed

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.models.build import build_model
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.settings.properties import read_properties
from recbole_stchgat.training.trainer import Trainer

_KEPT_SESSIONS = 1_000_000


def continued(older: Scorer, past: Sessions, new: int, tokens: list[str], epochs: int) -> Scorer:
    """A new network, which has also learned the last `new` sessions of `past`.

    `past` begins with `older`'s history, of which it may not have learned the end either.
    """
    settings = older.settings
    if (steps := settings.training.min_steps_per_epoch) > 1:  # its batch may have been cut to fit
        size = min(past.prefix_count // steps, read_properties("run")["train_batch_size"])
        settings = settings.replace(train_batch_size=max(size, settings.training.train_batch_size))
    config = RunConfig(settings, older.dataset.config["dataset"])
    # The history stays bounded, so that a year of updates does not slow the model.
    unlearned = len(past) - len(older.dataset.sessions)
    kept = max(_KEPT_SESSIONS, len(older.dataset.sessions), unlearned)
    item_count = max(older.dataset.item_num, past.items.max() + 1)
    past = past.between(max(len(past) - kept, 0), len(past))
    dataset = SessionDataset(config, past, tokens[:item_count], History(past, item_count))
    if categories := older.dataset.fitted_categories:
        dataset.fitted_categories = categories.grown(item_count)
    init_seed(settings.protocol.seed, settings.protocol.reproducibility)
    model = build_model(config, dataset)
    if not model.learns:
        return Scorer(model, dataset)
    model.inherit(older.model)

    is_chosen, learned = np.arange(len(past)) >= len(past) - new, len(past) - unlearned
    # With an old session for each new one, it does not forget. Some models are saved without any.
    if model.reads_sessions:
        replayed = np.random.default_rng(len(past)).permutation(learned)
        is_chosen[replayed[:unlearned]] = is_chosen[learned:] = True
    prefixes = (past.clicks.lengths - 1)[is_chosen].sum()
    warmup = int(epochs * prefixes / settings.training.train_batch_size / 10)
    brief = settings.replace(warmup_steps=min(settings.training.warmup_steps, warmup))
    trainer = Trainer(RunConfig(brief, config["dataset"]), model, ProcessGroup(), None, "Epoch")
    trainer.learn(dataset, None, epochs, is_chosen)
    return Scorer(model, dataset)
