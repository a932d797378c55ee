"""The device that a model runs on, and what it is safe to ask of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from recbole_stchgat.errors import UserError
from recbole_stchgat.settings.run import HardwareSettings
from recbole_stchgat.settings.settings import Settings


def choose_device(settings: HardwareSettings) -> torch.device:
    """Under `torchrun`, each process takes the GPU of its own number."""
    if not (settings.use_gpu and settings.gpu_id and torch.cuda.is_available()):
        return torch.device("cpu")
    count, processes = torch.cuda.device_count(), int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if processes > count:
        raise UserError(
            f"{processes} processes were started, and each needs a GPU, but this machine shows "
            f"{count}. Lower torchrun's --nproc_per_node, or give `use_gpu=False`."
        )
    number = int(os.environ["LOCAL_RANK"] if processes > 1 else settings.gpu_id)
    if number >= count:
        raise UserError(
            f"gpu_id is {number}, but this machine's GPUs are numbered 0 to {count - 1}. "
            "Choose one of them, or give `use_gpu=False`."
        )
    _try_a_kernel(device := torch.device("cuda", number))
    # With cuDNN's default of 10 bits, a recurrent model's scores would vary with the batch's size.
    torch.backends.cudnn.allow_tf32 = False
    return device


def _try_a_kernel(device: torch.device) -> None:
    """torch reports a GPU as available even if it was built without code for it."""
    try:
        torch.ones(1, device=device).add_(1).item()
    except RuntimeError as error:
        if "no kernel image" not in str(error):
            raise
        major, minor = torch.cuda.get_device_capability(device)
        raise UserError(
            f"torch {torch.__version__} has no code for the {torch.cuda.get_device_name(device)}, "
            f"whose compute capability is {major}.{minor}. Install a build that supports it "
            "from pytorch.org, or give `use_gpu=False`."
        ) from error


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def computing_on(device: torch.device, settings: Settings) -> Iterator[None]:
    """Sets torch up for a run, and puts it back afterwards."""
    # On CUDA, `index_add` and its kin add in an order that varies, unless told not to.
    switches = settings.protocol.reproducibility and device.type == "cuda"
    switches = switches and not torch.are_deterministic_algorithms_enabled()
    if switches:
        torch.use_deterministic_algorithms(True, warn_only=True)
        # Nothing here reads such memory, and filling it would double a step's kernels.
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    try:
        with using_threads(settings.hardware.threads):
            yield
    except torch.OutOfMemoryError as error:
        raise UserError(
            f"{device} ran out of memory. Lower train_batch_size, eval_batch_size or "
            "embedding_size, stop other programs that use it, or give `use_gpu=False`."
        ) from error
    finally:
        if switches:
            torch.use_deterministic_algorithms(False)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself; emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def can_autocast(model: nn.Module, device: torch.device) -> bool:
    """cuDNN autocasts a recurrent layer to float16, whatever was asked for. Without a scaled
    loss, its small gradients would vanish."""
    uses_cudnn = device.type == "cuda" and any(isinstance(m, nn.RNNBase) for m in model.modules())
    return has_bfloat16(device) and not uses_cudnn
