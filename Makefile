PYTHON ?= python3
BIN := .venv/bin
PACKAGES := envs agents evaluation training explore cli

.PHONY: demo test lint notebooks benchmarks

demo: .venv/has-core
	$(BIN)/python examples/demo.py

test: lint
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/typed && ln -sfn ../.. .venv/typed/jugurk
	$(BIN)/mypy $(PACKAGES:%=-p jugurk.%)

notebooks: .venv/has-notebooks
	$(BIN)/jupyter lab notebooks

benchmarks: .venv/has-benchmarks
	$(BIN)/python benchmarks/speed.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

# A stamp for each extra that is installed. "core" is the package alone.
.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.$(if $(filter core,$*),,[$*])'
	touch $@
