"""What can be shown of the CUDA path on any machine: torch's answers about a GPU are mocked."""

import pytest
import torch
from torch._subclasses import FakeTensorMode

from recbole_stchgat import UserError, run
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.models import hardware
from recbole_stchgat.models.layers.ops import project
from recbole_stchgat.models.registry import find_model
from recbole_stchgat.training.spec import training_settings
from recbole_stchgat.training.step import TrainingStep
from tests.support import make_dataset, make_model, model_class, random_sessions

CUDA = torch.device("cuda", 0)


def settings(**given):
    return training_settings("Pop", None, (), given)


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    monkeypatch.setattr(torch, "ones", lambda *_, **__: torch.zeros(1))


def test_a_gpu_is_chosen_by_its_number_or_by_the_process(two_gpus, monkeypatch):
    assert hardware.choose_device(settings(gpu_id=1).hardware) == torch.device("cuda", 1)
    assert hardware.choose_device(settings(use_gpu=False).hardware).type == "cpu"
    with pytest.raises(UserError, match=r"gpu_id is 2.*0 to 1"):
        hardware.choose_device(settings(gpu_id=2).hardware)
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    assert hardware.choose_device(settings().hardware) == torch.device("cuda", 1)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "3")
    with pytest.raises(UserError, match=r"3 processes.*shows 2"):
        hardware.choose_device(settings().hardware)


def test_a_gpu_that_torch_has_no_code_for(two_gpus, monkeypatch):
    def launch(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch, "ones", launch)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (6, 1))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "GTX 1080")
    with pytest.raises(UserError, match=r"no code for the GTX 1080.*6\.1"):
        hardware.choose_device(settings().hardware)


def test_running_out_of_memory_is_not_blamed_on_a_setting_of_the_model(shop, monkeypatch):
    def exhausted(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(model_class("SRGNN"), "calculate_loss", exhausted)
    with pytest.raises(UserError, match=r"ran out of memory.*train_batch_size"):
        run("shop", "SRGNN", config_dict={"data_path": shop, "step": 2})


@pytest.mark.parametrize("repeatable", [True, False])
def test_cuda_gets_repeatable_kernels_for_the_length_of_a_run(repeatable):
    with hardware.computing_on(CUDA, settings(reproducibility=repeatable)):
        assert torch.are_deterministic_algorithms_enabled() == repeatable
    assert not torch.are_deterministic_algorithms_enabled()


def test_a_recurrent_layer_is_not_autocast_on_cuda(two_gpus):
    assert hardware.can_autocast(torch.nn.Linear(2, 2), CUDA)
    assert not hardware.can_autocast(torch.nn.Sequential(torch.nn.GRU(2, 2)), CUDA)


def test_a_projection_keeps_full_precision_under_cuda_autocast(two_gpus):
    with FakeTensorMode(), torch.autocast("cuda", torch.bfloat16):
        vectors, matrix = torch.empty(5, 4, device=CUDA), torch.empty(4, 4, device=CUDA)
        assert (vectors @ matrix).dtype == torch.bfloat16
        assert project(vectors, matrix).dtype == torch.float32


@pytest.mark.parametrize("name", ["RepeatNet", "FEARec", "GRU4Rec"])
def test_asking_for_mixed_precision_never_breaks_a_step(name, monkeypatch):
    if refusal := find_model(name).refusal:
        pytest.skip(refusal)
    monkeypatch.setattr(hardware, "has_bfloat16", lambda _: True)
    dataset = make_dataset(random_sessions(20, 9), 9, name, enable_amp=True, embedding_size=8)
    step = TrainingStep(dataset.config, make_model(dataset, noise=0), ProcessGroup())
    assert step(dataset[:]).isfinite()
    assert step.mixed == (name == "GRU4Rec")
