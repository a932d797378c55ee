"""The item table's optimiser, and the learning-rate schedule."""

from typing import Any

import torch
from torch import Tensor


class RowwiseRMSprop(torch.optim.Optimizer):
    """RMSprop with one second moment per row, for a table of which a step touches few rows.

    A row without gradient does not move, so sparse and dense gradients give the same result. It
    keeps one number per row where Adam keeps two per weight.
    """

    def __init__(self, table: Tensor, lr: float, beta: float = 0.999, eps: float = 1e-8) -> None:
        super().__init__([table], {"lr": lr, "beta": beta, "eps": eps, "steps": 0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        (table,) = group["params"]
        if table.grad.is_sparse:
            rows, grad = table.grad._indices()[0], table.grad._values()
            if rows.is_cpu and not (rows[1:] > rows[:-1]).all():  # the table was read twice
                summed = table.grad.coalesce()
                rows, grad = summed.indices()[0], summed.values()
        else:
            rows, grad = torch.arange(len(table), device=table.device), table.grad
        if "moment" not in self.state[table]:
            self.state[table]["moment"] = table.new_zeros(len(table))
        moment, beta = self.state[table]["moment"], group["beta"]
        group["steps"] += 1
        squares = torch.linalg.vector_norm(grad, dim=1).square_()
        moment.mul_(beta).index_add_(0, rows, squares, alpha=(1 - beta) / grad.shape[1])
        spread = (moment[rows] / (1 - beta ** group["steps"])).sqrt_().add_(group["eps"])
        table.index_add_(0, rows, grad.mul_((-group["lr"] / spread)[:, None]))


def rate_factor(step: int, total: int, warmup: int, decay: bool) -> float:
    """The share of the peak rate at `step`, counted from 0.

    >>> [rate_factor(step, total=4, warmup=2, decay=True) for step in range(4)]
    [0.5, 0.75, 0.5, 0.25]
    """
    rising = min(1.0, (step + 1) / max(warmup, 1))
    return rising * (1 - step / total if decay else 1)
