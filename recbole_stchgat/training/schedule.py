"""How long a run trains, and the settings whose default follows the size of the data."""

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.tags import row_count
from recbole_stchgat.settings.run import TrainingSettings
from recbole_stchgat.settings.settings import Settings

_SMALLEST_BATCH, _FEWEST_EPOCHS = 32, 2


def sized_for(settings: Settings, train: Sessions) -> Settings:
    """The settings that a run on `train` uses, and records."""
    training, prefixes = settings.training, row_count(train)
    size, epochs, step = training.train_batch_size, training.epochs, training.eval_step
    if training.min_steps_per_epoch > 1:
        size = min(size, max(_SMALLEST_BATCH, prefixes // training.min_steps_per_epoch))
    if training.max_fit_prefixes is not None:
        affordable = max(_FEWEST_EPOCHS, round(training.max_fit_prefixes / prefixes))
        epochs = min(epochs, -(-affordable // step) * step)
    return settings.replace(train_batch_size=size, epochs=epochs)


def first_fit_epochs(training: TrainingSettings, will_refit: bool) -> int:
    """An annealed fit has no epoch to choose, so one that will be replaced may be short."""
    if will_refit and training.linear_decay and training.first_fit_epochs:
        return min(training.first_fit_epochs, training.epochs)
    return training.epochs
