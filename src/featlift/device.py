"""Where the heavy matrix work runs: in NumPy, or in PyTorch on a GPU.

The two libraries spell most operations alike, so code written against `Device.xp` runs on both.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from featlift.errors import import_extra, require
from featlift.parallel import SharedSetting

_starting = threading.Lock()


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
        """NumPy, or PyTorch made safe for threads and held to true float32 for the rest of the call."""
        if self.place is None:
            return np
        with _starting:
            torch = _started(self.place)
        _full_precision.hold_for_this_call()
        return torch

    def put(self, array: Any, dtype: str | None = None) -> Any:
        """The array on this device, as "float32" or "float64" if asked."""
        if self.is_torch and isinstance(array, np.ndarray):
            array = np.require(array, requirements=["C", "W"])  # PyTorch takes no other arrays.
        return self.xp.asarray(array, dtype=dtype and getattr(self.xp, dtype), device=self.place)

    def get(self, array: Any) -> np.ndarray:
        return array.cpu().numpy() if self.is_torch else array


@cache
def _started(place: str) -> ModuleType:
    """PyTorch loads CUDA's linear algebra at its first use, and fails if two threads cause that at once."""
    torch = import_extra("torch", "gpu")
    torch.linalg.cholesky(torch.ones((1, 1), dtype=torch.float32, device=place))
    return torch


@contextmanager
def _multiplying_in_float32() -> Iterator[None]:
    """Users switch on TF32 or bfloat16 for their networks, but kernels' weights need every digit."""
    torch = import_extra("torch", "gpu")
    products = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul
    chosen = [product.fp32_precision for product in products]
    for product in products:
        product.fp32_precision = "ieee"
    # PyTorch has a second switch, which it refuses to read while the first contradicts it.
    overall = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(overall)
        for product, precision in zip(products, chosen, strict=True):
            product.fp32_precision = precision


_full_precision = SharedSetting(_multiplying_in_float32)
