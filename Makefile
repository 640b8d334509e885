PYTHON ?= python3
OUTPUT ?= runs
SWEEPS ?= demonstrations tasks depth
RUN := .venv/bin/python -m
TORCH_INDEX ?= https://download.pytorch.org/whl
READY := .venv/.installed$(TORCH:%=-%)
NODE_READY := node_modules/.package-lock.json
CHAPTERS := $(wildcard book/*.ipynb notebooks/*.ipynb notebooks/checks/*.ipynb)

# .venv is made afresh if it is missing, or if PYTHON is given and is not the one that made it.
WHICH := -c "import sys; print(sys.base_prefix, sys.version)"
PRESENT := $(shell .venv/bin/python $(WHICH) 2>/dev/null)
WANTED := $(if $(and $(PRESENT),$(filter file,$(origin PYTHON))),$(PRESENT),$(or $(shell $(PYTHON) $(WHICH)),none))
ifneq ($(PRESENT),$(WANTED))
CREATE := $(PYTHON) -m venv --clear .venv
.PHONY: $(READY)
endif

.PHONY: book quick test lab reproduce benchmark gpu-check lint refresh

book: $(READY)  ## build the site, running every chapter afresh
	rm -rf _build
	.venv/bin/jupyter-book build -W -n --keep-going .

quick: $(READY)  ## the unit tests alone: no browser, Sphinx, papermill or Dask
	$(RUN) pytest -n 2 --dist loadscope -m "not slow" --ignore tests/book tests

test: $(READY)  ## unit tests, papermill, the site in a browser, and every chapter under nbval
	$(RUN) pytest -n 2 --dist loadscope --no-loadscope-reorder --nbval --nbval-current-env tests $(CHAPTERS)

lab: $(READY)  ## open the notebooks, at the first page
	$(RUN) jupyterlab --LabApp.default_url=/lab/tree/book/index.ipynb

reproduce: $(READY)  ## the synthetic figures and tables at the paper's sizes; SWEEPS=all adds Table 1; ARGS goes to papermill
	$(RUN) tools.reproduce "$(OUTPUT)" $(SWEEPS) $(ARGS)

benchmark: $(READY)  ## one update at each level of the fast path
	$(RUN) benchmarks.engines

gpu-check: $(READY)  ## parity, the benchmark, a sweep and image training on a CUDA GPU, with a report
	$(RUN) benchmarks.gpu_check --report "$(OUTPUT)/gpu-check.md"

lint: $(READY) $(NODE_READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	npm run --silent lint

refresh: $(READY)  ## store the chapters' current output for nbval to compare
	$(RUN) tools.lab_form $(wildcard book/*.md)
	$(RUN) tools.refresh_notebooks $(CHAPTERS)

# Only torch comes from PyTorch's index, which lacks some of the pins and has names that an old pip rejects.
$(READY): requirements.txt pyproject.toml
	$(CREATE)
ifdef TORCH
	$(RUN) pip install torch --no-deps --force-reinstall -c requirements.txt --index-url $(TORCH_INDEX)/$(TORCH)
endif
	$(RUN) pip install -r requirements.txt -e .
	rm -f .venv/.installed*
	touch .venv/.installed $@

$(NODE_READY): package-lock.json
	npm ci
