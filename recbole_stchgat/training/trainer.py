"""RecBole's Trainer on the fast path, with an optional checkpoint after every epoch."""

import io
import logging
import math
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import recbole.trainer
import torch
from recbole.evaluator import Collector
from recbole.utils import WandbLogger, init_seed
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.ragged import Mask
from recbole_stchgat.errors import UserError
from recbole_stchgat.evaluation.evaluator import Evaluator, network_alone
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.evaluation.ranks import NETWORK, Metrics
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.models.contract import SessionModel
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.storage.files import write_bytes
from recbole_stchgat.training.batches import Batches
from recbole_stchgat.training.optimiser import rate_factor
from recbole_stchgat.training.step import TrainingStep

_CHECK_EVERY = 100  # steps between looks at the loss; each look waits for the device
_ROWS_FOR_CURVE = 4000
_PROGRESS = (
    "cur_step",
    "best_valid_score",
    "best_valid_result",
    "best_epochs",
    "best_weights",
    "curve",
)


class _NoBoard:
    """RecBole's TensorBoard writer would write to the working folder."""

    def add_scalar(self, *_: Any) -> None:
        pass

    add_hparams = add_scalar


class Trainer(recbole.trainer.Trainer):
    """RecBole's `fit` runs the epochs and the early stopping; the epochs themselves are ours."""

    def __init__(
        self,
        config: RunConfig,
        model: SessionModel,
        group: ProcessGroup,
        checkpoint: Path | None,
        label: str,
        board: Path | None = None,
    ) -> None:
        # Not `super().__init__`, which makes folders outside the run's own.
        self.config, self.model, self.group = config, model, group
        self.settings, self.training = config.settings, config.settings.training
        self.checkpoint, self.label, self.board = checkpoint, label, board
        self.logger = logging.getLogger(__name__)
        self.tensorboard, self.wandblogger = _NoBoard(), WandbLogger(config)
        self.eval_collector = Collector(config)
        self.take_step = TrainingStep(config, model, group)
        # An annealed fit is at its best at its end, so there validation only draws the curve.
        self.is_annealed = self.training.linear_decay and bool(self.take_step.optimisers)
        self.stopping_step = math.inf if self.is_annealed else self.training.stopping_step
        self.valid_metric, self.valid_metric_bigger = self.settings.evaluation.valid_metric, True
        self.train_loss_dict: dict[int, float] = {}
        self.start_epoch = self.cur_step = self.best_epochs = 0
        self.best_valid_score = -math.inf
        self.best_valid_result: Metrics = {}
        self.best_weights: dict[str, torch.Tensor] = {}
        self.curve: list[dict[str, Any]] = []
        self.validation_seconds = 0.0

    @property
    def chosen_epochs(self) -> int:
        """How long a fit on more sessions should be."""
        return self.training.epochs if self.is_annealed else self.best_epochs

    def learn(
        self,
        train: SessionDataset,
        valid: SessionDataset | None,
        epochs: int,
        is_chosen: Mask | None = None,
    ) -> None:
        """Go on from any checkpoint. A fit that is not annealed ends on `valid`'s best epoch.

        `is_chosen` marks the only sessions of `train` to learn from.
        """
        finished = self._resume()
        if not finished:
            self.epochs = epochs if self.take_step.optimisers else 1  # nothing would change
            self.eval_step = min(self.training.eval_step, self.epochs)
            batches = Batches(train, self.group, self.model.shares_clicks, is_chosen)
            self.fit(batches, valid, verbose=False, saved=not (valid is None or self.is_annealed))
            self._draw_curve()
            self._save_progress(finished=True)
        if self.best_weights:
            self.model.load_state_dict(self.best_weights)

    def _train_epoch(self, train_data: Batches, epoch_idx: int, **_: Any) -> float:
        if epoch_idx > self.start_epoch:
            self._draw_curve()
            self._save_progress(finished=False)
        if not self.take_step.optimisers:
            self.curve.append({"loss": 0.0, "seconds": 0.0})
            return 0.0
        protocol, steps = self.settings.protocol, len(train_data)
        # Seeded by epoch, so that a resumed run draws what an unbroken one would.
        seed = np.random.SeedSequence([protocol.seed, epoch_idx, self.group.rank])
        init_seed(int(seed.generate_state(1)[0]), protocol.reproducibility)
        label = f"{self.label} {epoch_idx + 1}/{self.epochs}"
        quiet = not (self.settings.hardware.show_progress and self.group.is_main)
        schedule = (
            steps * self.epochs,
            self.training.warmup_steps,
            self.training.linear_decay,
        )
        cut = 0.1 ** (epoch_idx // (self.training.rate_cut_epochs or math.inf))

        self.model.train().start_epoch(epoch_idx, self.epochs)
        started, total = perf_counter(), torch.zeros((), device=self.config["device"])
        epoch = train_data.epoch(epoch_idx, is_last=epoch_idx == self.epochs - 1)
        batches = tqdm(epoch, label, steps, leave=False, disable=quiet or None)
        for step, interaction in enumerate(batches):
            factor = cut * rate_factor(epoch_idx * steps + step, *schedule)
            total += self.take_step(interaction, factor)
            if step % _CHECK_EVERY == 0 or step == steps - 1:
                self._check_nan(total)
        loss, seconds = total.item() / steps, perf_counter() - started
        self.curve.append({"loss": loss, "seconds": seconds})
        self.logger.info(
            "%s: loss %.*f, %.1f s", label, self.training.loss_decimal_place, loss, seconds
        )
        return loss

    def _draw_curve(self) -> None:
        """The latest epoch. TensorBoard then hides what an earlier attempt wrote from there on."""
        if self.board is not None:
            epoch, latest = len(self.curve), self.curve[-1]
            with SummaryWriter(self.board, purge_step=epoch) as writer:
                for name, value in {"loss": latest["loss"], **latest.get("valid", {})}.items():
                    writer.add_scalar(name, value, epoch)

    def _check_nan(self, loss: torch.Tensor) -> None:
        if not all(self.group.gather(bool(loss.isfinite()))):
            raise UserError(
                f"The training loss became NaN or infinite in epoch {len(self.curve) + 1}. Lower "
                f"learning_rate (now {self.training.learning_rate}), or set clip_grad_norm."
            )

    def evaluate(self, eval_data: SessionDataset, **_: Any) -> Metrics:
        started = perf_counter()
        evaluator = Evaluator(Scorer(self.model, eval_data), eval_data, group=self.group)
        is_choosing = self.epochs > 1 and not self.is_annealed
        most = None if is_choosing else _ROWS_FOR_CURVE
        ranks = evaluator.ranks({NETWORK: network_alone}, "Validating", most)
        metrics = ranks.means(NETWORK, self.settings.evaluation.metric_decimal_place)
        self.curve[-1]["valid"] = metrics
        self.validation_seconds += perf_counter() - started
        self.logger.info(
            "  validation %s %.2f%%", self.valid_metric, 100 * metrics[self.valid_metric]
        )
        return metrics

    def _save_checkpoint(self, epoch: int, verbose: bool = True) -> None:
        """RecBole calls this on a new best epoch."""
        self.best_epochs = epoch + 1
        self.best_weights = {k: v.to("cpu", copy=True) for k, v in self.model.state_dict().items()}

    def _save_progress(self, finished: bool) -> None:
        def write(checkpoint: Path) -> None:
            state = {name: getattr(self, name) for name in _PROGRESS} | {
                "finished": finished,
                "weights": self.model.state_dict(),
                "optimisers": [optimiser.state_dict() for optimiser in self.take_step.optimisers],
            }
            torch.save(state, buffer := io.BytesIO())
            write_bytes(checkpoint, buffer.getvalue())

        if self.checkpoint is not None:
            self.group.on_main(partial(write, self.checkpoint))

    def _resume(self) -> bool:
        """Take up the checkpoint's state, and say whether training had finished."""
        state = self.group.on_main(self._read_checkpoint)
        if state is None:
            return False
        for name in _PROGRESS:
            setattr(self, name, state[name])
        self.model.load_state_dict(state["weights"])
        for optimiser, saved in zip(self.take_step.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.start_epoch = len(self.curve)
        self.logger.info("Resuming after %s %d", self.label.lower(), self.start_epoch)
        return bool(state["finished"])

    def _read_checkpoint(self) -> dict[str, Any] | None:
        if self.checkpoint is None or not self.checkpoint.exists():
            return None
        try:
            return torch.load(self.checkpoint, map_location="cpu", weights_only=True)
        except Exception as error:  # torch raises many kinds for a broken archive
            raise UserError(f"{self.checkpoint} is damaged. Delete it and run again.") from error
