# `make run` starts the site and `make test` tests it. Both need only Python 3.15 or newer.

VENV := .venv
TRL := .cache/trl
TRL_VERSION := 1.21.1
FSCHAT := .cache/fschat
FSCHAT_VERSION := 0.2.36
RENDERERS := .cache/renderers
RENDERERS_VERSION := 0.5.0
SERVERS := .cache/servers
VLLM_VERSION := 0.36.0
CONDA_CREATE := micromamba create --yes --quiet --override-channels --channel conda-forge
TEST_DATA := $(TRL)/trl-$(TRL_VERSION).dist-info $(FSCHAT)/fschat-$(FSCHAT_VERSION).dist-info \
	$(RENDERERS)/renderers-$(RENDERERS_VERSION).dist-info
INSTALL := $(VENV)/bin/python -m pip install --quiet --disable-pip-version-check
# Each process loads its own tokenizers, and a file's tests share a browser.
PYTEST := $(VENV)/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
# The tests start Python hundreds of times, and each start would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

IS_RECENT := import sys; sys.exit(sys.version_info < (3, 15))
PYTHON ?= $(shell for python in python3 python3.15 python; do \
	$$python -c '$(IS_RECENT)' 2>/dev/null && echo $$python && break; done)

.PHONY: run test test-company test-full lint docs pictures bench gpu servers vllm

# ARGS goes to the command, as in `make run ARGS="--port 9000"` or `make test ARGS=tests/registry`.
run: $(VENV)/.installed
	@ROLECALL_HOME="$${ROLECALL_HOME:-data}" exec $(VENV)/bin/rolecall serve $(ARGS)

test: $(VENV)/.installed-dev $(TEST_DATA)
	$(PYTEST) $(ARGS)

# The apps' tests again, on PostgreSQL, Redis and S3.
test-company: $(VENV)/.installed-dev $(TEST_DATA)
	ROLECALL_TEST_STACK=company $(PYTEST) $(ARGS)

test-full: $(VENV)/.installed-dev $(TEST_DATA) vllm
	HYPOTHESIS_PROFILE=full $(PYTEST) -m "full or not full" $(ARGS)
	$(if $(ARGS),,ROLECALL_TEST_STACK=company $(PYTEST) -m "full or not full")

lint: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

docs: $(VENV)/.installed
	$(VENV)/bin/python -m rolecall.site.reference > docs/settings.md
	$(VENV)/bin/python -m rolecall.cli.reference docs
	ROLECALL_HOME=.cache/docs $(VENV)/bin/python manage.py apireference > docs/api-reference.md

pictures: $(VENV)/.installed-dev $(TEST_DATA) $(SERVERS)/llama.cpp/bin
	ROLECALL_PICTURES=1 $(VENV)/bin/pytest tests/docs/test_guides.py -m "full or not full" $(ARGS)

bench: $(VENV)/.installed-dev $(TRL)/trl-$(TRL_VERSION).dist-info $(SERVERS)/minio/bin \
	$(SERVERS)/vllm-rs/vllm-rs $(RENDERERS)/renderers-$(RENDERERS_VERSION).dist-info
	$(VENV)/bin/python -m benchmarks.encode
	$(VENV)/bin/python -m benchmarks.templates
	$(VENV)/bin/python -m benchmarks.dataset
	$(VENV)/bin/python -m benchmarks.commands
	$(VENV)/bin/python -m benchmarks.checks
	$(VENV)/bin/python -m benchmarks.decode
	$(VENV)/bin/python -m benchmarks.replies
	$(VENV)/bin/python -m benchmarks.gateway
	$(VENV)/bin/python -m benchmarks.playground
	$(VENV)/bin/python -m benchmarks.workbench
	$(VENV)/bin/python -m benchmarks.pages
	$(VENV)/bin/python -m benchmarks.growth
	$(VENV)/bin/python -m benchmarks.bundles
	$(VENV)/bin/python -m benchmarks.workers
	$(VENV)/bin/python -m benchmarks.crowd 20 2

# For a GPU machine, with the Python that it has. docs/gpu.md says what that needs.
gpu:
	@$(PYTHON) -c 'import sys; sys.tracebacklimit = 0; from rolecall.tokens.cuda.device import gpu; print(gpu().name)'
	$(PYTHON) -m pytest tests/gpu -m "full or not full" $(ARGS)
	$(PYTHON) -m benchmarks.gpu

# The real servers that exports, `verify` and S3 storage are tested against. They take 1 GB.
# Each has a folder of its own, since Ollama crashes when it finds llama.cpp's libraries.
servers: $(SERVERS)/llama.cpp/bin $(SERVERS)/ollama/bin $(SERVERS)/minio/bin $(SERVERS)/compose/bin \
	$(SERVERS)/vllm-rs/vllm-rs

$(SERVERS)/llama.cpp/bin:
	$(CONDA_CREATE) --prefix $(abspath $(@D)) 'llama.cpp=9222=cpu*'

$(SERVERS)/ollama/bin:
	$(CONDA_CREATE) --prefix $(abspath $(@D)) 'ollama=0.24.0=cpu*'

$(SERVERS)/minio/bin:
	$(CONDA_CREATE) --prefix $(abspath $(@D)) 'minio-server=2025.01.20.14.49.07'

# vLLM's Rust front end is one program in its wheel.
$(SERVERS)/vllm-rs/vllm-rs: | $(VENV)/bin/pip
	$(VENV)/bin/python -m pip download --quiet --no-deps --ignore-requires-python --only-binary :all: \
		--dest $(@D) vllm==$(VLLM_VERSION)
	$(VENV)/bin/python -c 'import sys, zipfile; sys.stdout.buffer.write(zipfile.ZipFile(sys.argv[1]).read("vllm/vllm-rs"))' \
		$(@D)/vllm-*.whl > $@.part
	chmod +x $@.part && mv $@.part $@ && rm $(@D)/vllm-*.whl

# vLLM's Python server, for `make test-full`. It takes 6 GB, and does not run on Python 3.15.
# Its wheel lists what only an engine needs from numba on.
vllm: $(SERVERS)/vllm/.installed

$(SERVERS)/vllm/.installed:
	$(CONDA_CREATE) --prefix $(abspath $(@D)) python=3.14 pip
	$(@D)/bin/pip install --quiet --no-compile --no-deps vllm==$(VLLM_VERSION) compressed-tensors==0.20.1 loguru
	sed -n '/^Requires-Dist: numba/q; /compressed-tensors/d; s/^Requires-Dist: //p' \
		$(@D)/lib/python3.14/site-packages/vllm-*.dist-info/METADATA > $(@D)/requirements.txt
	$(@D)/bin/pip install --quiet --no-compile --no-warn-conflicts --only-binary :all: \
		torch==2.13.0 --requirement $(@D)/requirements.txt
	touch $@

# It reads compose.yaml with no Docker engine.
$(SERVERS)/compose/bin:
	$(CONDA_CREATE) --prefix $(abspath $(@D)) 'docker-compose=5.5.1'

# pip is the last thing that venv writes, so an interrupted set-up starts again. So does a new Python.
$(VENV)/bin/pip: .python-version
	@$(or $(PYTHON),false) -c '$(IS_RECENT)' || { \
		echo "Rolecall needs Python 3.15 or newer. Name one: make run PYTHON=/path/to/python" >&2; exit 1; }
	$(PYTHON) -m venv --clear $(VENV)

$(VENV)/.installed: .python-version pyproject.toml constraints.txt | $(VENV)/bin/pip
	@echo "Installing Rolecall into $(VENV). The first time, this takes a minute or two."
	@$(INSTALL) --constraint constraints.txt --editable .
	@touch $@

# Most of torch is never imported, and compiling it takes minutes.
$(VENV)/.installed-dev: .python-version pyproject.toml constraints.txt | $(VENV)/bin/pip
	@echo "Installing Rolecall and its test tools into $(VENV)."
	@$(INSTALL) --no-compile --constraint constraints.txt --editable ".[dev]"
	@touch $(VENV)/.installed $@

# The tests read trl's chat templates as data, and never import it.
$(TRL)/trl-$(TRL_VERSION).dist-info: | $(VENV)/bin/pip
	$(INSTALL) --no-deps --upgrade --target $(TRL) trl==$(TRL_VERSION)

# Only its renderer is imported, as the reference for FastChat's templates.
$(FSCHAT)/fschat-$(FSCHAT_VERSION).dist-info: | $(VENV)/bin/pip
	$(INSTALL) --no-deps --upgrade --target $(FSCHAT) fschat==$(FSCHAT_VERSION)

# A peer in the benchmarks, and in the tests of replies. It works on Python 3.15, which it does not list.
$(RENDERERS)/renderers-$(RENDERERS_VERSION).dist-info: | $(VENV)/bin/pip
	$(INSTALL) --no-compile --ignore-requires-python --upgrade --target $(RENDERERS) renderers==$(RENDERERS_VERSION)
