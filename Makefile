PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: book lint quick test

book: .venv/book.installed
	$(BIN)/whichmodel book --out _build/html

lint: .venv/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# Without the tests that build a book, start a browser, install the package or run a model.
quick: lint
	$(BIN)/pytest -m "not slow" $(addprefix --ignore=tests/,browser publishing scoring test_installed.py)

test: lint
	$(BIN)/pytest

# Recreate a .venv that is missing, broken or from another Python.
PRINT_VERSION := -c "import sys; print(sys.version)" 2>/dev/null
ifneq ($(shell $(PYTHON) $(PRINT_VERSION)),$(shell $(BIN)/python $(PRINT_VERSION)))
.PHONY: .venv/pyvenv.cfg
endif

.venv/pyvenv.cfg:
	$(PYTHON) -m venv --clear .venv

# These dependencies of lm-eval publish no wheel. They are pure Python, and need no compiler.
PIP_OPTIONS := --only-binary :all: --no-binary rouge-score,sqlitedict,word2number

.venv/%.installed: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(BIN)/python -m pip install $(PIP_OPTIONS) --constraint constraints.txt --editable ".[$*]"
	touch $@
