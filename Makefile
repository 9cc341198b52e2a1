PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
INSTALLED_DEV := .venv/installed-dev

.PHONY: benchmarks demo console test test-browser test-clients test-cluster test-docs test-terraform lint reference screenshot

demo: $(INSTALLED)  ## Replay the example.
	$(BIN)/slsrt replay examples/access/access.dsl examples/access/access.log \
		--out build/demo --overwrite
	@head -n 3 build/demo/output/default.jsonl

console: $(INSTALLED)  ## Open the example in the browser.
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[console]"
	$(BIN)/slsrt console

# Without byte code, each of the tests' many processes would compile its modules anew.
test: export PYTHONDONTWRITEBYTECODE =
test: $(INSTALLED_DEV)  ## Run the tests.
	$(BIN)/pytest --numprocesses 4 --dist worksteal -ra

test-docs: $(INSTALLED_DEV)  ## Run the commands of the README and the guides.
	$(BIN)/pytest tests/docs --numprocesses 2 --dist worksteal -ra

test-cluster: export PYTHONDONTWRITEBYTECODE =
test-cluster: $(INSTALLED_DEV)  ## Run jobs on a Dask cluster.
	$(BIN)/pytest tests/cluster --numprocesses 2 --dist worksteal -ra

test-browser: $(INSTALLED_DEV)  ## Drive the console in Chromium.
	$(BIN)/pytest tests/browser -ra

test-clients: $(INSTALLED_DEV)  ## Drive the server with the Java, Go and Node clients.
	$(MAKE) -C tests/clients clients

test-terraform: $(INSTALLED_DEV)  ## Drive it with Terraform, and record the calls for test-clients.
	$(MAKE) -C tests/clients terraform

benchmarks: $(INSTALLED_DEV)  ## Measure speed and memory.
	$(BIN)/python -m benchmarks

lint: $(INSTALLED_DEV)  ## Check style, types and layers.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(INSTALLED)  ## Write the function reference from the declarations.
	$(BIN)/python -m slsrt.cli.reference docs/reference

screenshot: $(INSTALLED_DEV)  ## Take the pictures of the console.
	$(BIN)/python -m docs.images.make_console
	$(BIN)/python -m docs.images.make_jobs

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@$(BIN)/python -m compileall -q slsrt
	@touch $@

$(INSTALLED_DEV): pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	@$(BIN)/python -m compileall -q slsrt
	@touch $@ $(INSTALLED)
