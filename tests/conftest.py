"""What every test shares: stable ids, seeded properties, and the tools that `make test` does without."""

import os
import shutil
from importlib.util import find_spec

import pytest
from hypothesis import settings

os.environ["MPLBACKEND"] = "agg"
settings.register_profile("seeded", deadline=None, derandomize=True, database=None)
settings.load_profile("seeded")

# The markers of pyproject.toml, and whether what they stand for is installed.
IS_INSTALLED = {
    "browser": bool(find_spec("playwright") and shutil.which("chromium")),
    "shap": bool(find_spec("shap")),
    "sksurv": bool(find_spec("sksurv")),
    "torch": bool(find_spec("torch")),
}


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Count a skipped test as a failure.")


def pytest_make_parametrize_id(val, argname):
    """Bytes such as gzip's hold the time, and parallel workers must agree on every test's id."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(tryfirst=True)  # Before `-m` reads the markers.
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser_page" in item.fixturenames:
            item.add_marker("browser")
        if "gpu" in item.fixturenames:
            item.add_marker("torch")


@pytest.hookimpl(tryfirst=True)  # Before the fixtures.
def pytest_runtest_setup(item):
    for name, is_installed in IS_INSTALLED.items():
        if item.get_closest_marker(name) and not is_installed:
            pytest.skip(f"This test needs {name}: see `make test-extras`.")


def refuse_skip(report, config):
    if config.getoption("--no-skips") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"--no-skips allows no skip. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return refuse_skip((yield), item.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    return refuse_skip((yield), collector.config)


@pytest.fixture(autouse=True)
def allow_array_api_check(request, monkeypatch):
    """Else scikit-learn skips that check. SciPy, which is imported by now, behaves as it does for users."""
    if "check_array_api" in request.node.name:
        monkeypatch.setenv("SCIPY_ARRAY_API", "1")


@pytest.fixture
def gpu():
    """A GPU, or else the same code on PyTorch's CPU tensors. Asking for it marks a test as `torch`."""
    import torch

    return "cuda" if torch.cuda.is_available() else "torch"


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.torch)])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")


@pytest.fixture
def browser_page():
    """A Playwright page in headless Chromium. Asking for it marks a test as `browser`."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
