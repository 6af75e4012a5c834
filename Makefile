# Every target installs what it needs into a virtual environment first.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -q -n auto --dist worksteal

.PHONY: demo test test-slow lint schemas screenshots simulate benchmark fuzz real-model clean

demo: $(VENV)/.has-base  ## Watch the gate block a harmful change, and pass a refactor for free
	@$(BIN)/python -m scripts.demo

test: $(VENV)/.has-test  ## The quick tests
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/.has-dev  ## Containers, a browser, real frameworks, packaging, long runs
	$(PYTEST) -m slow

lint: $(VENV)/.has-dev  ## Style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schemas: $(VENV)/.has-base  ## Write schemas/ from the records
	$(BIN)/python -m scripts.schemas

screenshots: $(VENV)/.has-dev  ## Draw the README's pictures from a real run
	$(BIN)/python -m scripts.screenshots

simulate: $(VENV)/.has-dev  ## Measure the verdict rule on simulated agents
	$(BIN)/python -m benchmarks.verdict

benchmark: $(VENV)/.has-test  ## Measure the calls that a change costs, speed beside the peers, and the image
	$(BIN)/python -m benchmarks.cost
	$(BIN)/python -m benchmarks.workspace
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.image

fuzz: $(VENV)/.has-test  ## Run a coverage-guided fuzzer on each parser
	$(BIN)/python -m pip install -q atheris
	$(BIN)/python -m tests.fuzz

real-model: $(VENV)/.has-base  ## Put a small local model through the gate
	$(BIN)/python scripts/real_model.py

clean:
	rm -rf $(VENV) .gate .cache

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".$(if $(filter base,$*),,[$*])"
	@touch $@
