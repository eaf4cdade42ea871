PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml setup.py $(wildcard native/*.c native/*.h native/*.py)
BIOME_VERSION := 2.6.12
BIOME := .venv/biome-$(BIOME_VERSION)/node_modules/.bin/biome

.PHONY: demo test lint bench starter pins deb check-deb

demo: .venv/device
	$(BIN)/listenstick demo

# The workers fill the cores, so threads inside them would only spin. One more covers those that wait.
test: .venv/dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist worksteal

lint: .venv/dev $(BIOME)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) lint --error-on-warnings

bench: .venv/dev
	$(BIN)/listenstick-lab bench

starter: .venv/dev
	rm -rf build/starter
	$(BIN)/listenstick-lab simulate build/starter --config models/starter.toml
	$(BIN)/listenstick-lab train build/starter/manifest.csv --config models/starter.toml \
		-o edge/listenstick/models/starter.onnx
	$(BIN)/python -m listenstick_lab.training.looks

# Here and below, SUITES=bookworm or SUITES=trixie picks one.
pins: $(BIN)/uv
	$(BIN)/python packaging/pin.py $(SUITES)

deb: $(BIN)/uv
	$(BIN)/python packaging/build_deb.py $(SUITES)

# Needs root, and a .venv that `make demo` or `make test` has made.
check-deb:
	$(BIN)/python packaging/check_deb.py $(SUITES)

$(BIN)/uv: | $(BIN)/python
	$(BIN)/pip install --quiet uv

# The page's linter. Nothing else needs Node.js.
$(BIOME): | $(BIN)/python
	npm install --prefix .venv/biome-$(BIOME_VERSION) --no-save --no-package-lock \
		--ignore-scripts --no-audit --no-fund @biomejs/biome@$(BIOME_VERSION)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/device: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/device
