"""Imported once by the process that forks the runs, so that no run waits for its libraries."""

import sklearn.decomposition  # noqa: F401
import torch._dynamo  # noqa: F401  (torch's optimisers import it on first use)

import recbole_stchgat.training.run  # noqa: F401
