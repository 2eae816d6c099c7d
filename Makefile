PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n auto $(PYTEST_FLAGS)
EXTRAS := browser or shap or sksurv or torch

.PHONY: demo test test-extras

demo: .venv/.installed
	$(BIN)/featlift demo

test: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(PYTEST) -m "not ($(EXTRAS))"

# The tests that need PyTorch, shap, scikit-survival, or Chromium on the PATH.
test-extras: .venv/.installed-test-extras
	$(PYTEST) -m "$(EXTRAS)"

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[$*]"
	touch $@
