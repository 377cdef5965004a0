PYTHON ?= python3
BIN := .venv/bin
PACKAGES := common envs agents adapters evaluation training explore cli
PARALLEL := -n 2 --dist loadfile --no-loadscope-reorder

# pip compiles nothing, so Python must keep what it compiles, or each process starts seconds later.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: play demo test pytest quick lowest lint types docs notebooks benchmarks baselines

# `make play GAME=agurk` serves the other game.
play: GAME = jug
play: .venv/has-serve
	$(BIN)/jugurk serve $(GAME) --out runs/people-$(GAME)

demo: .venv/has-core
	$(BIN)/python examples/demo.py

# Side by side, since mypy alone would leave a core idle for minutes.
test: .venv/has-dev
	$(MAKE) --jobs=2 --no-print-directory lint pytest

pytest: .venv/has-dev
	$(BIN)/pytest $(PARALLEL)

quick: lint
	$(BIN)/pytest $(PARALLEL) -m "not slow"

# Tests the oldest version of each library that pyproject.toml allows. `KEEP=torch` leaves that one
# as in constraints.txt, and `TESTS` goes to pytest.
lowest:
	$(PYTHON) -m venv .venv/lowest
	grep -oE '[a-z0-9_-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' \
	  | grep -vE '^(setuptools|$(or $(KEEP),-))=' > .venv/lowest/pins.txt
	sed -nE '/^($(or $(KEEP),-))=/p' constraints.txt >> .venv/lowest/pins.txt
	.venv/lowest/bin/pip install --quiet --constraint .venv/lowest/pins.txt --editable '.[dev]'
	.venv/lowest/bin/pytest $(or $(TESTS),$(PARALLEL))

lint: types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy needs the folders laid out as they are installed.
types: .venv/has-dev
	rm -rf .venv/typed && mkdir -p .venv/typed/jugurk
	ln -s $(abspath $(PACKAGES) $(wildcard jugurk/*.py)) .venv/typed/jugurk
	cd .venv/typed && ../bin/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p jugurk

docs: .venv/has-docs
	$(BIN)/python docs/generate.py --text
	$(BIN)/python -m sphinx --quiet --fail-on-warning docs build/docs
	@echo "Open build/docs/index.html in a browser."

# JupyterLab hides a table on each reload unless its notebook is trusted. It opens no file outside
# its root, so that is the whole project, where the notebooks' links find the manual.
notebooks: .venv/has-notebooks
	$(BIN)/jupyter trust notebooks/[0-9]-*.ipynb
	$(BIN)/jupyter lab --ServerApp.root_dir=. --LabApp.default_url=/lab/tree/notebooks

benchmarks: .venv/has-benchmarks
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/speedups.py

# Runs the five baselines on a task, keeps their results, and remakes the leaderboard.
baselines: TASK = jug-medium
baselines: .venv/has-docs
	$(BIN)/python benchmarks/publish.py baselines --tasks $(TASK)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# A stamp for each extra that is installed. "core" is the package alone.
.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.$(if $(filter core,$*),,[$*])'
	touch $@
