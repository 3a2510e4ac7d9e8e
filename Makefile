# Every target sets up what it needs in .venv. To use the active environment instead, such as the
# one from environment.yml, add VENV= to the command.
PYTHON ?= python3
VENV ?= .venv
CONFIG ?= configs/demo.yaml
GPU ?= rapids
ARGS ?=

ifeq ($(VENV),)
PY := $(PYTHON)
needs =
else
PY := $(VENV)/bin/python
needs = $(VENV)/.$(1)-installed
endif

DEMO_DATA := data/north-carolina/CREDIT.txt
CONFIG_DATA := $(if $(filter configs/demo.yaml configs/meuse.yaml,$(CONFIG)),$(DEMO_DATA))

.PHONY: help demo train classify evaluate run test lint notebooks docs bench clean
.PHONY: gpu test-gpu bench-gpu test-rapids

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z][a-z -]*:.*## / { printf "%-24s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: $(call needs,base) $(DEMO_DATA) ## Map a real Landsat scene and evaluate the map
	@cat $(DEMO_DATA)
	$(PY) -m tesela run configs/demo.yaml --overwrite $(ARGS)

train classify evaluate: $(call needs,base) $(CONFIG_DATA) ## One step of CONFIG=job.yaml; flags go in ARGS=
	$(PY) -m tesela $@ --config "$(CONFIG)" $(ARGS)

run: $(call needs,base) $(CONFIG_DATA) ## All the steps of CONFIG=job.yaml
	$(PY) -m tesela run "$(CONFIG)" $(ARGS)

test: $(call needs,dev) ## Run the tests
	$(PY) -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(ARGS)

lint: $(call needs,dev) ## Check style, types and the direction of imports
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(if $(VENV),$(VENV)/bin/)lint-imports

notebooks: $(call needs,dev) $(DEMO_DATA) ## Run the notebooks, leaving their files unchanged
	PATH="$(if $(VENV),$(abspath $(VENV))/bin:)$$PATH" jupyter-execute notebooks/*.ipynb

docs: $(call needs,base) ## Rewrite the manual's page of settings, and the configs' schema
	$(PY) scripts/settings_page.py > docs/settings.md
	$(PY) -m tesela schema > configs/schema.json

bench: $(call needs,bench) $(DEMO_DATA) ## Time Tesela beside its peers; ARGS="IMAGE... --labels FILE"
	$(PY) -m benchmarks $(ARGS)

gpu: $(call needs,$(GPU)) ## Install GPU support: all of RAPIDS, or CuPy alone with GPU=cuda
	$(PY) -m tesela doctor

test-gpu: $(call needs,$(GPU)) ## On a GPU: the engine's contract, and parity with the CPU
	$(PY) -m tests.gpu

bench-gpu: $(call needs,$(GPU)) $(DEMO_DATA) ## On a GPU: time Tesela beside the GPU peers
	$(PY) -m benchmarks --gpu $(ARGS)

test-rapids: $(call needs,dev) $(call needs,rapids) ## Without a GPU: every test, with the real cuML and CuPy (5 GB)
	$(PY) -c "import cuml, cupy, dask_cuda"
	$(PY) -m pytest $(ARGS)

clean: ## Remove the environment, the demo's data and its outputs
	rm -rf .venv data/north-carolina out/demo out/notebooks

$(DEMO_DATA): | $(call needs,base)
	$(PY) scripts/fetch_demo_data.py $(@D)

$(VENV)/.base-installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Tesela needs Python 3.11 or later. Name one with PYTHON=.")'
	test -x $(PY) || $(PYTHON) -m venv $(VENV)
	$(PY) -m pip install --quiet --editable .
	$(PY) -m compileall -q pipeline
	touch $@

$(VENV)/.%-installed: $(VENV)/.base-installed
	$(PY) -m pip install --quiet --editable ".[$*]"
	touch $@
