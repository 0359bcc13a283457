PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
KERNELS := $(shell grep -rl --include='*.py' 'evomarker.compiled' src)

.PHONY: install demo test test-full pins

install: .venv/kernels

demo: install
	$(BIN)/evomarker study experiment=vanneschi2011

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto --dist loadfile

# As `test`, but a missing browser, PostgreSQL, R or LibreOffice is a failure and not a skip.
test-full:
	EVOMARKER_TEST_FULL=1 $(MAKE) test

pins: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv==0.14.0

$(INSTALLED): requirements.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.txt -e .
	touch $@

# numba does not notice when a kernel's callee changes in another file.
.venv/kernels: $(INSTALLED) $(KERNELS)
	find src -name '*.nb[ic]' -delete
	touch $@
