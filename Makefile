CORES ?= all
BIN := .venv/bin
INSTALLED := .venv/.installed
WORKFLOW := Snakefile rules

.PHONY: demo test test-slurm lint format install lock benchmark-ants

demo: $(INSTALLED)
	$(BIN)/snakemake --cores $(CORES)

test: lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# Needs slurm-wlm and munge.
test-slurm: $(INSTALLED)
	$(BIN)/python -m tests.cluster.run_on_slurm

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check $(WORKFLOW)
	$(BIN)/snakemake --lint

format: $(INSTALLED)
	$(BIN)/python config/generate.py
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .
	$(BIN)/snakefmt $(WORKFLOW)

install: $(INSTALLED)

# Moves every pin to the latest release that resolves.
lock: $(INSTALLED)
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version $$(cat .python-version) \
		--no-header --no-annotate pyproject.toml --group dev --output-file envs/requirements.txt

$(INSTALLED): pyproject.toml .python-version envs/requirements.txt
	@sh envs/install.sh $(PYTHON)
	@touch $@

# MORPHOVOTE_DATA must name the real scans; see docs/benchmarks.md.
# antspyx has no wheel for Python 3.14 and caps NumPy and SciPy, so it has its own environment.
benchmark-ants: $(INSTALLED)
	$(BIN)/uv venv --clear --python '<3.14' .venv/ants
	$(BIN)/uv pip install --no-config --python .venv/ants antspyx==0.6.3
	$(BIN)/python -m benchmarks.bench_ants_comparison $$(mktemp -d) .venv/ants/bin/python
