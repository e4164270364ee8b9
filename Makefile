PYTHON ?= python3
NEWEST ?= 3.15
BIN := .venv/bin
TESTING := -q -n auto --maxprocesses 4 --dist worksteal

.PHONY: demo test test-slow test-compiled test-newest lint docs dist bench

# The viewer where there is a display, and the terminal where there is none.
ifeq ($(DISPLAY)$(WAYLAND_DISPLAY)$(filter Darwin,$(shell uname)),)
demo: .venv/installed-fast
	$(BIN)/alifekit run garden --seed 1 --ticks 7000 --progress
else
demo: .venv/installed-view .venv/installed-fast
	$(BIN)/alifekit view garden --seed 1
endif

test: .venv/installed-dev
	$(BIN)/pytest $(TESTING) -m "not slow" --ignore tests/compiler

test-slow: .venv/installed-dev
	$(BIN)/pytest $(TESTING) -m slow

# The compiler's tests, and then others again with every world compiled from its first tick.
test-compiled: .venv/installed-dev
	$(BIN)/pytest $(TESTING) -m "not slow" tests/compiler
	ALIFEKIT_ENGINE=compiled $(BIN)/pytest $(TESTING) -m "not slow" --ignore tests/scenarios/test_routes.py \
		$(addprefix tests/,bodies brains chemistry core evolution genetics io/test_checkpoints.py io/test_migrations.py learning scenarios worlds test_rl.py)

# The compiler reads bytecode and borrows NumPy's loops, so it is tested on the newest of both too.
test-newest: .venv/newest/installed
	.venv/newest/bin/pytest $(TESTING) -m "not slow" \
		$(addprefix tests/compiler/test_,operations.py purity.py same_bits.py)

.venv/newest/installed: pyproject.toml | $(BIN)/pip
	micromamba create -q -y -p "$(CURDIR)/.venv/newest" -c conda-forge python=$(NEWEST) pip
	.venv/newest/bin/pip install -q -e '.[fast]' pytest pytest-xdist networkx
	touch $@

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-release
	$(BIN)/mkdocs build

dist: .venv/installed-release
	rm -rf dist
	$(BIN)/python -m build
	$(BIN)/twine check --strict dist/*

bench: .venv/installed-bench
	$(BIN)/python benchmarks/speed.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
