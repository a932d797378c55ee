"""Getting a step's many small arrays to the device in one copy."""

import threading

import numpy as np
import torch
from torch import Tensor

_WORD = 8  # bytes; each array starts at a multiple of it, as its type may require


class Upload:
    """An array on its way to a device.

    It waits until the tensor of any upload is read, and then all that wait go together. So a model
    that announces its arrays before it computes makes one copy, and never waits for the device.
    """

    def __init__(self, array: np.ndarray, device: torch.device) -> None:
        self.array, self.device = array, device
        self._tensor = torch.from_numpy(array)
        self._company: list[Upload] = []
        if device.type != "cpu":
            self._company = _waiting.uploads.setdefault(device, [])
            self._company.append(self)

    @property
    def tensor(self) -> Tensor:
        if self._company:
            self._send(self._company)
        return self._tensor

    def _send(self, uploads: "list[Upload]") -> None:
        sizes = [upload.array.nbytes for upload in uploads]
        starts = np.cumsum([0, *(size + -size % _WORD for size in sizes)]).tolist()
        packed = torch.empty(starts[-1], dtype=torch.uint8, pin_memory=self.device.type == "cuda")
        places = [slice(start, start + size) for start, size in zip(starts, sizes, strict=False)]
        room = packed.numpy()
        for upload, place in zip(uploads, places, strict=True):
            room[place] = upload.array.ravel().view(np.uint8)
        arrived = packed.to(self.device, non_blocking=True)
        for upload, place in zip(uploads, places, strict=True):
            upload._tensor = arrived[place].view(upload._tensor.dtype).view(upload.array.shape)
            upload._company = []
        uploads.clear()


class _Waiting(threading.local):
    def __init__(self) -> None:
        self.uploads: dict[torch.device, list[Upload]] = {}


_waiting = _Waiting()


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """For an array that is needed at once."""
    return Upload(array, device).tensor
