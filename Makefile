# Each target sets up what it needs in .venv. Python 3.11 or later and a C++17 compiler suffice.
PYTHON ?= python3
BIN := .venv/bin
CPP := $(shell find cpp -name '*.?pp')
# Tests run side by side, so each gets one thread for linear algebra.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto

.PHONY: demo test lint calibration sanitize vignettes manual

demo: .venv/core
	$(BIN)/python examples/demo.py

test: .venv/core .venv/test.group
	$(PYTEST)
	MDPLM_PORTABLE=1 $(PYTEST) tests/exactness tests/test_storage.py -k "not geweke and not enumeration or closely or public"

lint: .venv/core .venv/lint.group
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/clang-format --dry-run --Werror $(CPP)

calibration: .venv/core .venv/test.group
	$(PYTEST) -m slow

sanitize: .venv/core .venv/test.group
	bash .ci/sanitize

vignettes: .venv/core .venv/vignettes.group
	$(BIN)/python vignettes/build.py $(OPTIONS)

manual: vignettes .venv/manual.group
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs --doctree-dir build/doctrees . build/manual

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"

.venv/core: pyproject.toml CMakeLists.txt $(CPP) | .venv/pyvenv.cfg
	@echo "Compiling the C++ core, which takes a minute or two"
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/%.group: pyproject.toml | .venv/core
	$(BIN)/pip install --quiet --group $*
	touch $@
