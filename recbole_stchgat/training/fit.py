"""Fitting a model in memory, for use and not for a test figure."""

from recbole_stchgat.data.split import Split
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.models.hardware import computing_on
from recbole_stchgat.models.memory import keep_freed_memory
from recbole_stchgat.settings.settings import Settings
from recbole_stchgat.storage.models import TrainedModel
from recbole_stchgat.training.protocol import Protocol
from recbole_stchgat.training.schedule import sized_for


def fit_model(split: Split, settings: Settings) -> TrainedModel:
    """Choose on the latest of the training sessions, and then learn from them all."""
    keep_freed_memory()
    config = RunConfig(sized_for(settings, split.train), "clicks")
    with computing_on(config["device"], settings):
        protocol = Protocol(config, split, ProcessGroup())
        validation = protocol.validate(will_refit=settings.protocol.refit)
        if settings.protocol.refit:
            protocol.refit(split.train, validation.epochs)
        return protocol.trained(validation)
