# Each target sets up what it needs in .venv. Pass arguments with ARGS, as in
#   make test ARGS="-k spilling"        make bench ARGS="features --scale 0.1"

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/python -m pytest
NATIVE := setup.py $(shell find src -name '*.pyx' -o -name '*.pxd' -o -name '*.h')
KERNEL_TESTS := $(patsubst %,tests/test_%.py,fields lines numbers runs spilling words)
THREAD_TESTS := $(patsubst %,tests/test_%.py,changing_inputs concurrency spilling)

# What is done is marked by files here. A moved checkout or new requirements start afresh.
DONE := $(VENV)/done-$(firstword $(shell (pwd; echo $(PYTHON); cat pyproject.toml) | cksum))

# Prints a list from pyproject.toml. Installing ".[extra]" would compile the kernels again.
LIST := $(BIN)/python -c 'import functools, sys, tomllib; print(*functools.reduce( \
	dict.get, sys.argv[1:], tomllib.load(open("pyproject.toml", "rb"))), sep="\n")'

.PHONY: demo test bench lint fuzz asan tsan neon build clean
.DELETE_ON_ERROR:
unexport PYTHONDONTWRITEBYTECODE  # Tests and benchmarks start Python hundreds of times.

demo: build
	$(BIN)/fastmr wordcount examples/data/books --lower --strip-punctuation --top 5
	$(BIN)/fastmr number examples/data/word.txt
	$(BIN)/fastmr average examples/data/china.txt examples/data/english.txt examples/data/math.txt
	$(BIN)/fastmr total examples/data/scores.csv -k name -v score --ranked

test: build $(DONE)/test-extra
	$(PYTEST) -n auto $(ARGS)

bench: build $(DONE)/bench-extra
	$(BIN)/python -m bench $(ARGS)

lint: build $(DONE)/lint-extra $(DONE)/test-extra
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PATH="$(BIN):$$PATH" $(BIN)/cython-lint $(filter %.pyx %.pxd,$(NATIVE))
	$(BIN)/mypy
	$(BIN)/stubtest fastmr._core --mypy-config-file pyproject.toml --allowlist .ci/stubtest.txt

# The property tests, unseeded and with many more examples.
fuzz: build $(DONE)/test-extra
	$(PYTEST) -n auto -m hypothesis --hypothesis-profile fuzz $(ARGS)

# The sanitizers get builds of their own, and need Linux and gcc. Python itself is not built
# for them, so their libraries are preloaded, with C++'s for the exceptions of pyarrow.
sanitized = CFLAGS="-g -fno-omit-frame-pointer -fsanitize=$(2) -fno-sanitize-recover=all" \
	$(BIN)/python setup.py --quiet build --build-base build/$(1) --build-lib build/$(1)/lib
preloaded = PYTHONPATH=$(CURDIR)/build/$(1)/lib \
	LD_PRELOAD=$$($(CC) -print-file-name=lib$(1).so):libstdc++.so.6

asan: $(DONE)/package $(DONE)/test-extra
	$(call sanitized,asan,address -fsanitize=undefined)
	$(call preloaded,asan) PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0:handle_sigbus=0 \
		$(PYTEST) --capture=sys -n auto $(ARGS)

tsan: $(DONE)/package $(DONE)/test-extra
	$(call sanitized,tsan,thread)
	$(call preloaded,tsan) TSAN_OPTIONS=halt_on_error=1 \
		$(PYTEST) --capture=sys $(or $(ARGS),$(THREAD_TESTS))

neon: $(DONE)/package
	.ci/arm $(BIN)/python $(or $(ARGS),$(KERNEL_TESTS))

build: $(DONE)/kernels

clean:
	rm -rf $(VENV) build dist src/*.egg-info
	find src -name '*.so' -delete

# Whatever was compiled before may stem from other sources or another Python.
$(DONE)/package:
	@$(PYTHON) -c 'import sys; sys.exit("fastmr needs Python 3.11 or later: give PYTHON=" \
		if sys.version_info < (3, 11) else 0)'
	rm -rf build $(VENV)/done-*
	find src -name '*.so' -delete
	$(PYTHON) -m venv $(VENV)
	@mkdir $(DONE)
	@$(LIST) build-system requires > $(DONE)/build.txt
	$(PIP) -r $(DONE)/build.txt
	$(PIP) --no-build-isolation --editable .
	@touch $@ $(DONE)/kernels

$(DONE)/kernels: $(NATIVE) | $(DONE)/package
	$(if $(shell find $(NATIVE) -newer $@),$(BIN)/python setup.py --quiet build_ext --inplace)
	@touch $@

$(DONE)/%-extra: | $(DONE)/package
	@$(LIST) project optional-dependencies $* > $(DONE)/$*.txt
	$(PIP) --no-compile -r $(DONE)/$*.txt
	@touch $@
