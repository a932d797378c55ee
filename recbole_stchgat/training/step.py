"""One step of gradient descent, on one process or several."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from recbole_stchgat.errors import UserError
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.models.failures import explaining_failures
from recbole_stchgat.models.hardware import has_bfloat16, placed_for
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

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, interaction: Interaction) -> Tensor:
        loss = self.model.calculate_loss(interaction)
        return torch.hstack(loss).sum() if isinstance(loss, tuple) else loss.sum()


class TrainingStep:
    def __init__(self, config: Any, model: Any, group: ProcessGroup) -> None:
        self.config, self.model = config, model
        self.device = config["device"]
        self.clip = config["clip_grad_norm"]
        self.mixed = bool(config["enable_amp"]) and has_bfloat16(self.device)
        self.optimisers: list[torch.optim.Optimizer] = []
        weights = list(model.parameters())
        if weights and type(model).calculate_loss is SequentialRecommender.calculate_loss:
            raise UserError(f"{config.model_name} needs a method `calculate_loss`, to learn.")
        if config["item_learning_rate"] is not None:
            table = model.items.embedding
            # The full softmax, clipping and NCCL need dense gradients; a GPU hardly notices them.
            is_dense = model.reads_whole_table or not model.sampler or self.clip
            table.sparse = not is_dense and self.device.type == "cpu"
            weights = [weight for weight in weights if weight is not table.weight]
            self.optimisers.append(RowwiseRMSprop(table.weight, config["item_learning_rate"]))
        options = {"lr": config["learning_rate"], "weight_decay": config["weight_decay"]}
        if config["learner"].startswith("adam"):
            options["fused"] = True
        if weights:  # the nearest-neighbour models have none
            self.optimisers.append(_LEARNERS[config["learner"]](weights, **options))
        self.peak_rates = [optimiser.param_groups[0]["lr"] for optimiser in self.optimisers]

        self.loss: nn.Module = _Loss(model)
        if group.size > 1 and weights:
            # Some baselines hold weights that their loss never reads.
            is_baseline = config.model_name != "STCHGAT"
            self.loss = DistributedDataParallel(self.loss, find_unused_parameters=is_baseline)

    def __call__(self, interaction: Interaction, rate_factor: float = 1.0) -> Tensor:
        """Returns the loss as a tensor, so that nothing waits for the device."""
        mixed = torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed)
        with mixed, explaining_failures(self.config):
            loss = self.loss(placed_for(self.model, interaction, self.device))
        loss.backward()
        if self.clip:
            nn.utils.clip_grad_norm_(self.model.parameters(), **self.clip)
        for optimiser, peak in zip(self.optimisers, self.peak_rates, strict=True):
            optimiser.param_groups[0]["lr"] = peak * rate_factor
            optimiser.step()
            optimiser.zero_grad()
        return loss.detach()
