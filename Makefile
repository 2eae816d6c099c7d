PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n auto $(PYTEST_FLAGS)
EXTRAS := browser or shap or sksurv or torch

.PHONY: demo docs examples test test-extras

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

# The manual as a site with search and a reference: open site/index.html. A warning is an error.
docs: .venv/.installed-docs
	rm -rf site docs/reference/generated
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs --doctree-dir site/.doctrees . site

# Run examples/*.py, and write the page and the pictures of each beside it.
examples: .venv/.installed-test
	$(BIN)/python docs/render_examples.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[$*]"
	touch $@
