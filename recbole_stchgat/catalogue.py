"""The models that can be named, and the default settings of each. Importing this is quick."""

from importlib import import_module
from typing import Any

from recbole_stchgat.defaults import read_properties, recbole_defaults
from recbole_stchgat.errors import UserError, did_you_mean

_BUNDLED = (
    "BERT4Rec Caser CORE FEARec FOSSIL FPMC GCSAN GRU4Rec GRU4RecCPR HGN HRM LightSANs NARM "
    "NextItNet NPE RepeatNet SASRec SASRecCPR SHAN SINE SRGNN STAMP TransRec"
).split()
_NEED_ITEM_FEATURES = "DIEN DIN FDSA GRU4RecF GRU4RecKG KSR S3Rec SASRecF".split()
_OURS = {"STCHGAT": "model", "VSKNN": "baselines", "STAN": "baselines"}
MODELS = {
    **{name: f"recbole_stchgat.{folder}.{name.lower()}" for name, folder in _OURS.items()},
    **{name: f"recbole.model.sequential_recommender.{name.lower()}" for name in _BUNDLED},
}


def model_name(name: str) -> str:
    """The proper spelling of a model's name."""
    plain = name.lower().replace("-", "")
    for known in MODELS:
        if known.lower() == plain:
            return known
    if plain in map(str.lower, _NEED_ITEM_FEATURES):
        raise UserError(
            f"{name} needs item features or a knowledge graph; a click log has neither."
        )
    raise UserError(
        f"There is no model '{name}'.{did_you_mean(name, MODELS)} Choose from {', '.join(MODELS)}."
    )


def model_class(name: str) -> Any:
    # Not RecBole's `get_model`: it misses our model, and in 1.2.0 imports an undeclared package.
    import torch

    name = model_name(name)
    # Importing RecBole's models turns on torch's anomaly detection, which would slow every step.
    with torch.autograd.set_detect_anomaly(torch.is_anomaly_enabled()):
        return getattr(import_module(MODELS[name]), name)


def model_defaults(name: str) -> dict[str, Any]:
    """A run's defaults for a model. A stock model gets our sizes and keeps all else."""
    run = read_properties("run")
    if name in _OURS:
        return run | read_properties(name)
    own = recbole_defaults(f"model/{name}")
    if "hidden_size" in own and "embedding_size" not in own:  # the transformers' name for it
        del run["embedding_size"]
        own["hidden_size"] = read_properties("run")["embedding_size"]
    return own | run
