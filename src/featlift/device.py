"""Where the heavy matrix work runs: in NumPy, or in PyTorch on a GPU.

The two libraries spell most operations alike, so code written against `Device.xp` runs on both.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from featlift.errors import import_extra, require


@dataclass(frozen=True)
class Device:
    """`place` is PyTorch's name for the device, or None for NumPy."""

    place: str | None = None

    @classmethod
    def named(cls, name: object) -> Device:
        """From "cpu", "cuda" or "cuda:1". "torch" runs the GPU's code on PyTorch's CPU tensors."""
        require(
            isinstance(name, str) and re.fullmatch(r"cpu|torch|cuda(:\d+)?", name),
            f"device must be 'cpu', 'cuda' or 'cuda:N', not {name!r}.",
        )
        if name == "cpu":
            return cls()
        torch = import_extra("torch", "gpu")
        if name == "torch":
            return cls("cpu")
        count = torch.cuda.device_count()
        require(
            int(str(name).partition(":")[2] or 0) < count,
            f"device={name!r} needs a CUDA GPU, and PyTorch finds {count}. Use device='cpu'.",
        )
        return cls(str(name))

    @property
    def is_torch(self) -> bool:
        return self.place is not None

    @property
    def xp(self) -> ModuleType:
        return import_extra("torch", "gpu") if self.is_torch else np

    def put(self, array: Any, dtype: str | None = None) -> Any:
        """The array on this device, as "float32" or "float64" if asked."""
        if self.is_torch and isinstance(array, np.ndarray):
            array = np.require(array, requirements=["C", "W"])  # PyTorch takes no other arrays.
        return self.xp.asarray(array, dtype=dtype and getattr(self.xp, dtype), device=self.place)

    def get(self, array: Any) -> np.ndarray:
        return array.cpu().numpy() if self.is_torch else array
