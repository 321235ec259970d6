# uv provides the interpreter that .python-version names, whichever version python3 is.
UV := $(shell command -v uv || echo .uv/bin/uv)
BIN := .venv/bin
INSTALL := $(UV) pip install --quiet --compile-bytecode --python .venv --constraint constraints.txt --editable

.PHONY: run setup test lint bench browser constraints

run: .venv/.run  ## Install, and open the dashboard
	$(BIN)/fcdash

setup: .venv/.test browser  ## Install everything that the tests need

# The tests start hundreds of processes, each of which would otherwise compile the source again.
# Two test processes fill two cores, so further BLAS threads would only spin.
test: lint browser
	$(BIN)/python -m compileall -q fcdash
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --quiet

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	npx --yes @biomejs/biome@2.6.13 ci --error-on-warnings

bench: setup  ## TOPICS="density slider" runs only those
	$(BIN)/python -m benchmarks $(TOPICS)

# The system's browsers where they exist or root can install them; otherwise Playwright's Chromium.
apt_install = [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq $(1) >/dev/null
browser: .venv/.test
	@command -v chromium >/dev/null || { $(call apt_install,chromium); } || $(BIN)/playwright install chromium
	@command -v firefox-esr >/dev/null || command -v firefox >/dev/null || { $(call apt_install,firefox-esr); } \
	  || echo "Firefox is not installed, so its smoke test will be skipped."

constraints: | $(UV)  ## Pin the latest versions
	$(UV) pip compile pyproject.toml --all-extras --universal --upgrade \
	  --no-header --no-annotate --quiet --output-file constraints.txt

# Outside this directory, so that pyenv does not ask for a version that is not installed yet.
.uv/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/.uv"
	.uv/bin/python -m pip install --quiet uv

.venv/.python: .python-version | $(UV)
	$(UV) venv --quiet --clear .venv
	@touch $@

.venv/.run: .venv/.python pyproject.toml constraints.txt | $(UV)
	@echo "Installing fcdash into .venv; this takes a minute, once."
	$(INSTALL) .
	@touch $@

.venv/.test: .venv/.python pyproject.toml constraints.txt | $(UV)
	$(INSTALL) ".[test]"
	@touch $@ .venv/.run
