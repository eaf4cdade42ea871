PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml setup.py $(wildcard native/*.c native/*.h native/*.py)

.PHONY: demo test lint bench starter

demo: .venv/device
	$(BIN)/listenstick demo

test: .venv/dev
	$(BIN)/pytest --numprocesses 3 --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	$(BIN)/listenstick-lab bench

starter: .venv/dev
	rm -rf build/starter
	$(BIN)/listenstick-lab simulate build/starter --config models/starter.toml
	$(BIN)/listenstick-lab train build/starter/manifest.csv --config models/starter.toml -o models/starter.onnx

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/device: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/device
