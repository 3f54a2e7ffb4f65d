PYTHON ?= python3
CORPUS ?= ../shared/corpus
BENCH ?= landing evolution transforms access protocols archive detections pipelines
BIN := .venv/bin
INSTALLED := .venv/installed

export CORPUS
# The tests start DFE hundreds of times, and each start would compile it afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-rest test-all lint bench docs messages constraints

run: $(INSTALLED)
	$(BIN)/dfe serve $(FLAGS)

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile -m 'not corpus and not system and not kafka'

test-rest: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile -m '(corpus or system) and not kafka'

test-all: test test-rest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: $(INSTALLED)
	for each in $(BENCH); do $(BIN)/python -m bench.$$each || exit; done

docs: $(INSTALLED)
	$(BIN)/python tools/reference.py

messages: $(INSTALLED)
	cd src/dfe/receiver/protocols/messages && $(CURDIR)/$(BIN)/python -m grpc_tools.protoc -I. -ocompiled.binpb *.proto

constraints: $(INSTALLED)
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-header --no-annotate \
		--extra dev pyproject.toml --output-file constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt --editable '.[dev]'
	touch $@
