"""What a GPU needs. Without one, the same code runs on PyTorch's CPU tensors."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from featlift import SignalClassifier, SupportFeatureClassifier, device
from featlift.device import Device

pytestmark = pytest.mark.torch


@pytest.fixture
def torch():
    import torch

    yield torch
    torch.set_float32_matmul_precision("highest")


def test_one_thread_loads_the_linear_algebra_before_any_other_uses_it(torch, monkeypatch):
    events = []

    def load_slowly(_):
        time.sleep(0.05)
        events.append("loaded")

    def use(_):
        assert Device("cpu").xp is torch
        events.append("used")

    monkeypatch.setattr(torch.linalg, "cholesky", load_slowly)
    device._started.cache_clear()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(use, range(3)))
    assert events == ["loaded", "used", "used", "used"]


SWITCHES = {
    "overall": lambda torch: torch.set_float32_matmul_precision("medium"),
    "allowed": lambda torch: setattr(torch.backends.cuda.matmul, "allow_tf32", True),
    "precision": lambda torch: setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32"),
}


KERNELS = SupportFeatureClassifier(families=["kernels"]), 1200
SIGNALS = SignalClassifier(), 40


@pytest.mark.parametrize(
    ("switch", "model", "n_rows"), [("overall", *SIGNALS), ("allowed", *KERNELS), ("precision", *KERNELS)]
)
def test_tf32_is_off_in_a_fit_and_back_afterwards(torch, monkeypatch, gpu, switch, model, n_rows):
    products, multiply, seen = torch.backends.cuda.matmul, torch.Tensor.__matmul__, set()

    def precisions():
        return products.fp32_precision, torch.backends.mkldnn.matmul.fp32_precision

    def watched(left, right):
        seen.add((products.allow_tf32, *precisions()))
        return multiply(left, right)

    monkeypatch.setattr(torch.Tensor, "__matmul__", watched)
    SWITCHES[switch](torch)
    before = precisions()
    X = np.random.default_rng(0).normal(size=(n_rows, 8))
    model.set_params(device=gpu).fit(X, X[:, 0] > 0)
    assert seen == {(False, "ieee", "ieee")}
    assert precisions() == before and before[0] == "tf32"
    assert switch == "precision" or products.allow_tf32
