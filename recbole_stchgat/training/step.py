"""One step of gradient descent, on one process or several."""

import torch
from recbole.data.interaction import Interaction
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.models.base import NextClickModel
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.models.contract import SessionModel
from recbole_stchgat.models.failures import explaining_failures
from recbole_stchgat.models.hardware import can_autocast
from recbole_stchgat.training.optimiser import RowwiseRMSprop

_LEARNERS = {
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "sgd": torch.optim.SGD,
    "adagrad": torch.optim.Adagrad,
    "rmsprop": torch.optim.RMSprop,
}


class _Loss(nn.Module):
    """DistributedDataParallel hooks into `forward`, which is not where RecBole keeps the loss."""

    def __init__(self, model: SessionModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, interaction: Interaction) -> Tensor:
        loss = self.model.calculate_loss(interaction)
        return torch.hstack(loss).sum() if isinstance(loss, tuple) else loss.sum()


class TrainingStep:
    def __init__(self, config: RunConfig, model: SessionModel, group: ProcessGroup) -> None:
        self.config, self.model = config, model
        self.device, settings = config["device"], config.settings.training
        self.clip = settings.clip_grad_norm
        wants_mixed = settings.enable_amp and config.spec.works_in_bfloat16
        self.mixed = wants_mixed and can_autocast(model, self.device)
        self.optimisers: list[torch.optim.Optimizer] = []
        weights = list(model.parameters())
        if isinstance(model, NextClickModel) and (rate := model.recipe.item_learning_rate):
            table = model.items.embedding
            # The full softmax, clipping and NCCL need dense gradients.
            is_dense = model.reads_whole_table or not model.sampler or self.clip
            # Finding repeated rows would wait for a GPU.
            suits_gpu = model.reads_table_once and group.size == 1
            table.sparse = not is_dense and (self.device.type == "cpu" or suits_gpu)
            weights = [weight for weight in weights if weight is not table.weight]
            self.optimisers.append(RowwiseRMSprop(table.weight, rate))
        options = {"lr": settings.learning_rate, "weight_decay": settings.weight_decay}
        if settings.learner.startswith("adam"):
            options["fused"] = True
        if weights:
            self.optimisers.append(_LEARNERS[settings.learner](weights, **options))
        self.peak_rates = [optimiser.param_groups[0]["lr"] for optimiser in self.optimisers]

        self.loss: nn.Module = _Loss(model)
        if group.size > 1 and self.optimisers:
            may_skip_some = not model.uses_every_weight
            self.loss = DistributedDataParallel(self.loss, find_unused_parameters=may_skip_some)

    def __call__(self, interaction: Interaction, rate_factor: float = 1.0) -> Tensor:
        """Returns the loss as a tensor, so that nothing waits for the device."""
        mixed = torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed)
        with mixed, explaining_failures(self.config):
            loss = self.loss(interaction)
        loss.backward()
        if self.clip:
            nn.utils.clip_grad_norm_(self.model.parameters(), **dict(self.clip))
        for optimiser, peak in zip(self.optimisers, self.peak_rates, strict=True):
            optimiser.param_groups[0]["lr"] = peak * rate_factor
            optimiser.step()
            optimiser.zero_grad()
        return loss.detach()
