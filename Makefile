# Every target makes the virtual environment and builds the extensions first, if they are out of date.

PYTHON ?= python3
VENV ?= .venv
PY := $(VENV)/bin/python
ORACLE := .venv-mxnet
CLIENT := .venv-gluonts
GLUONTS := gluonts==0.17.0
PEERS := MXNET_ORACLE_PYTHON=$(abspath $(ORACLE))/bin/python GLUONTS_PYTHON=$(abspath $(CLIENT))/bin/python
NUMPY_WANTED := 'numpy$(if $(NUMPY),==$(NUMPY).*,>=2.0)'
TESTING := $(VENV)/with-test $(if $(NO_IMAGES),,$(VENV)/with-image)
NATIVE := $(shell find engine -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi')
# A package that the tests use may ask a free-threaded Python for the GIL back.
NO_GIL = $(shell $(PY) -c 'import sys; print("PYTHON_GIL=0" if "t" in sys.abiflags else "")')
PYTEST = $(NO_GIL) $(PY) -m pytest -q $(if $(NO_IMAGES),--no-images)
SECONDS = 60
CUDA = 12
ON_ANY_CONTEXT := tests/ops tests/kernels tests/layers tests/np tests/gluon/test_optimizers.py
FAULTS := $(addprefix tests/runtime/test_,custom_operators.py exit.py futures.py interrupts.py stalls.py tasks.py)
STRESS = -m tests.stress --seconds $(SECONDS) $(if $(SEED),--seed $(SEED))
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: stubs build demo test test-gpu conformance stress tsan asan lint bench bench-gluonts oracle test-install clean

# Bytecode too, as an install has it: under PYTHONDONTWRITEBYTECODE every process would compile the package anew.
build: $(VENV)/built
	@$(PY) -m compileall -q engine

$(VENV)/tools:
	test -x $(PY) || $(PYTHON) -m venv $(VENV)
	$(PY) -m pip install -q 'setuptools>=77' 'Cython>=3.3' $(NUMPY_WANTED)
	touch $@

# pip would compile in a temporary folder, and all over again for each extra.
$(VENV)/with-%: $(VENV)/tools pyproject.toml
	SKIP_EXTENSIONS=1 $(PY) -m pip install -q --no-build-isolation -e '.[$*]' $(NUMPY_WANTED)
	touch $@

$(VENV)/built: $(VENV)/tools setup.py $(NATIVE)
	$(PY) setup.py -q build_ext --inplace
	touch $@

# MXNet 1.9.1 needs an old NumPy, and so Python 3.11.
$(ORACLE)/installed:
	python3.11 -m venv $(ORACLE)
	$(ORACLE)/bin/python -m pip install -q mxnet==1.9.1 numpy==1.23.5 $(GLUONTS) packaging
	touch $@

# GluonTS with no MXNet. It runs the engine of this checkout.
$(CLIENT)/installed: | build
	$(PY) -m venv $(CLIENT)
	$(CLIENT)/bin/python -m pip install -q $(GLUONTS) packaging 'numpy>=2.0'
	touch $@

demo: build $(VENV)/with-demo
	$(PY) -m engine demo $(if $(DATA),--data '$(DATA)')

# The conformance suite starts both frontends itself. Everything else runs once on each.
test: build $(TESTING)
	ENABLE_CYTHON=1 $(PYTEST) -n auto tests --ignore=tests/oracle --ignore=tests/gpu
	ENABLE_CYTHON=0 $(PYTEST) -n auto tests --ignore=tests/oracle --ignore=tests/conformance --ignore=tests/gpu
	ENABLE_CYTHON=1 PYTHONPATH=tests/gpu/double $(PYTEST) tests/gpu
	ENABLE_CYTHON=0 PYTHONPATH=tests/gpu/double $(PYTEST) tests/gpu -k "not nvrtc"

# Needs a GPU, and CUDA=12 or 13 to match its driver. With DOUBLE=1 it runs against the double for CuPy instead.
test-gpu: export PYTHONPATH = $(if $(DOUBLE),$(abspath tests/gpu/double))
test-gpu: build $(TESTING) $(if $(DOUBLE),,$(VENV)/with-cuda$(CUDA))
	$(PY) -c 'import engine; print(engine.context.gpu_memory_info())'
	ENABLE_CYTHON=1 $(PYTEST) tests/gpu
	ENABLE_CYTHON=0 $(PYTEST) tests/gpu
	$(PYTEST) --gpu tests/conformance/test_programs.py
	ENABLE_CYTHON=1 $(PYTEST) --gpu --timeout 900 $(ON_ANY_CONTEXT) $(FAULTS)
	ENABLE_CYTHON=0 $(PYTEST) --gpu --timeout 900 $(ON_ANY_CONTEXT) $(FAULTS)
	$(PY) $(STRESS) --gpu --without fork

conformance: build $(TESTING)
	$(PYTEST) tests/conformance

stress: build $(TESTING)
	ENABLE_CYTHON=1 $(PY) $(STRESS)
	ENABLE_CYTHON=0 $(PY) $(STRESS)

# ThreadSanitizer cannot follow a child that is forked from several threads and starts more.
tsan: SECONDS = 10
tsan: $(TESTING)
	tests/sanitizers/run thread $(PY) tests/sanitizers/planted.py
	tests/sanitizers/run thread $(PY) -m pytest -q tests/conformance/test_programs.py -k live
	ENABLE_CYTHON=1 tests/sanitizers/run thread $(PY) $(STRESS) --without fork loaders
	ENABLE_CYTHON=0 tests/sanitizers/run thread $(PY) $(STRESS) --without fork loaders

asan: $(TESTING)
	tests/sanitizers/run address $(PY) tests/sanitizers/planted.py
	tests/sanitizers/run address $(PY) -m pytest -q -n auto tests --ignore=tests/oracle -m 'not measures_memory'

lint: build $(TESTING) $(VENV)/with-lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/cython-lint $(NATIVE) $(shell find tests benchmarks -name '*.pyx')
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

# After an operator's signature or docstring changes.
stubs: build $(TESTING) $(VENV)/with-lint
	$(PY) -m engine.tools.stubs

oracle: build $(TESTING) $(ORACLE)/installed $(CLIENT)/installed
	$(PEERS) $(PYTEST) tests/oracle

bench: build $(TESTING) $(ORACLE)/installed
	$(PY) -m pip install -q -r benchmarks/requirements.txt
	$(PEERS) $(PY) -m benchmarks $(ROWS)

bench-gluonts: build $(ORACLE)/installed $(CLIENT)/installed
	$(PEERS) $(PY) -m benchmarks.forecasting $(MODELS)

# FORM is wheel, sdist or git.
test-install:
	tests/install $(PYTHON) $(or $(FORM),wheel)

clean:
	rm -rf build
	find engine -name '*.so' -delete
	rm -f $(VENV)/built
