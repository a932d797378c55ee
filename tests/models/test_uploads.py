import numpy as np
import pytest
import torch

from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.models.layers.uploads import Upload
from recbole_stchgat.training.step import TrainingStep
from tests.support import QUICK, make_dataset, make_model, random_sessions


def test_arrays_of_every_type_arrive_whole(device):
    arrays = [np.arange(3) > 0, np.arange(6).reshape(2, 3).T, np.zeros(0), np.float32([0.5])]
    uploads = [Upload(array, device) for array in arrays]
    for upload, array in zip(uploads, arrays, strict=True):
        assert upload.tensor.device.type == device.type
        np.testing.assert_array_equal(upload.tensor.cpu().numpy(), array, strict=True)


@pytest.mark.parametrize("name", ["meta", "cuda"])
def test_a_step_makes_one_copy_and_never_waits(name, monkeypatch):
    """Nothing can be read back from the meta device, so it stands in for a GPU."""
    if name == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    dataset = make_dataset(random_sessions(200, 99), 99, device=name, **QUICK, table_refreshes=1)
    model, copies, send = make_model(dataset), [], Upload._send

    def step(batch):
        model.calculate_loss(batch).backward()

    if name == "cuda":
        step = TrainingStep(dataset.config, model, ProcessGroup())
    step(dataset[:50])
    monkeypatch.setattr(Upload, "_send", lambda *given: copies.append(send(*given)))
    if name == "cuda":
        torch.cuda.set_sync_debug_mode("error")
    try:
        step(dataset[50:100])
    finally:
        if name == "cuda":
            torch.cuda.set_sync_debug_mode("default")
    assert len(copies) == 1
