# Every target does its own set-up in .venv. It needs Python 3.11 or later and a C compiler.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
BUILD := $(CURDIR)/build/editable
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint docs readme bench bench-dask accuracy clean

demo: .venv/separatrix .venv/group-demo
	$(BIN)/python -m separatrix --report spam.html

test: .venv/separatrix .venv/group-test
	$(BIN)/python -m pytest -n auto --maxprocesses 8 --dist worksteal

lint: .venv/separatrix .venv/group-test .venv/group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	MYPYPATH=src $(BIN)/python -m mypy.stubtest separatrix._core --mypy-config-file pyproject.toml \
		--ignore-disjoint-bases --allowlist ci/stubtest-allowlist.txt
	$(BIN)/cython-lint src/separatrix/_core/*.pyx src/separatrix/_core/*.pxd
	PYTHONPATH=src MESONPY_EDITABLE_SKIP=$(BUILD) $(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror csrc/*/*.[ch] tests/c/*.[ch]

docs: .venv/separatrix .venv/group-docs
	$(BIN)/sphinx-build -W --quiet docs docs/_build

readme: .venv/separatrix .venv/group-test
	$(BIN)/python docs/write_readme.py

bench: .venv/separatrix .venv/group-bench .venv/adelie/installed
	$(BIN)/python -m benchmarks $(WORKLOADS)

bench-dask: .venv/separatrix .venv/group-bench-dask
	$(BIN)/python -m benchmarks.cluster $(WORKLOADS)

accuracy: .venv/separatrix .venv/group-accuracy
	$(BIN)/python -m benchmarks.accuracy $(TABLES)

clean:
	rm -rf .venv build dist docs/_build spam.html

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"

.venv/group-%: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --group $*
	@touch $@

# This peer needs NumPy 1, which newer Pythons lack. The benchmark says so if it is absent.
.venv/adelie/installed: .venv/pyvenv.cfg
	$(PYTHON) -m venv --without-pip .venv/adelie
	-$(BIN)/pip --python .venv/adelie install --quiet --only-binary numpy adelie && touch $@

# Editable: importing the package rebuilds what has changed, with .venv activated or not.
.venv/separatrix: .venv/group-build
	CYTHON=$(BIN)/cython $(BIN)/pip install --quiet --no-build-isolation -Cbuild-dir=$(BUILD) --editable .
	@touch $@
