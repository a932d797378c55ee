"""The settings whose default follows the size of the data."""

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.settings.settings import Settings

_SMALLEST_BATCH = 32


def sized_for(settings: Settings, train: Sessions) -> Settings:
    """The settings that a run on `train` uses, and records."""
    training = settings.training
    size = training.train_batch_size
    if training.min_steps_per_epoch > 1:
        size = min(size, max(_SMALLEST_BATCH, train.prefix_count // training.min_steps_per_epoch))
    return settings.replace(train_batch_size=size)
