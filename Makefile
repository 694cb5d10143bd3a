# Each target first sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# An editable install is not byte-compiled, and Python may be told not to do it as it runs.
COMPILE := $(BIN)/python -m compileall -q -x '^\./(\.|build/|test/)' .

.PHONY: demo test ship browser lint prove fuzz mutate iree benchmark generate

demo: .venv/installed-native
ifdef MODEL
	@mkdir -p build
	$(BIN)/xdsl-onnx-opt "$$MODEL" --onnx-to-torch --mlir-print-debuginfo -o build/demo.mlir
	$(BIN)/xdsl-onnx-check "$$MODEL" --lowered build/demo.mlir
	$(BIN)/xdsl-onnx-run "$$MODEL" --backend native --time
else
	$(BIN)/xdsl-onnx-opt examples/pool.mlir --onnx-to-torch
	$(BIN)/xdsl-onnx-opt examples/pool.mlir --onnx-to-torch | $(BIN)/xdsl-onnx-run - --input iota
	$(BIN)/xdsl-onnx-check examples/pool.mlir
	$(BIN)/xdsl-onnx-run examples/pool.mlir --backend native --input iota
	$(BIN)/xdsl-onnx-run examples/pool.mlir --backend native --time
endif

test: .venv/installed-test
	$(BIN)/lit -sv test/lit
	$(BIN)/pytest -q -n auto --dist worksteal

# Needs Debian's gcc, gcc-aarch64-linux-gnu, libc6-dev-arm64-cross,
# binutils-riscv64-linux-gnu, qemu-user and valgrind.
ship: .venv/installed-test
	$(BIN)/pytest -q -n auto --dist worksteal test/toolchain

# Needs Chromium.
browser: .venv/installed-browser
	$(BIN)/pytest -q test/browser

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

prove: .venv/installed-test
	XDSL_ONNX_EXHAUSTIVE=1 $(BIN)/pytest -q -n auto --dist worksteal test/unit/lowering/test_window_proof.py

fuzz: .venv/installed-native
	$(BIN)/python scripts/check_random_graphs.py $(ARGS)
	$(if $(findstring --backend,$(ARGS))$(findstring --to,$(ARGS)),,$(BIN)/python scripts/check_random_graphs.py --backend native $(ARGS))

mutate: .venv/installed
	$(BIN)/python scripts/score_checker.py

iree: .venv/installed-test
	XDSL_ONNX_EXHAUSTIVE=1 $(BIN)/pytest -q test/unit/targets/test_forbidden_inputs.py -k iree
	$(BIN)/python scripts/sweep_iree.py $(ARGS)
	$(BIN)/python scripts/generate_operator_docs.py

benchmark: .venv/installed-benchmark
	$(BIN)/python benchmarks/run.py $(ROWS)

generate: .venv/installed-test
	$(BIN)/python scripts/generate_onnx_dialect.py
	$(BIN)/python scripts/generate_onnx_reference.py
	$(BIN)/python scripts/generate_aten_ops.py
	$(BIN)/python scripts/generate_interface_reference.py
	$(BIN)/python scripts/generate_operator_docs.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(PIP) -e .
	@$(COMPILE)
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(PIP) -e '.[$*]'
	@$(COMPILE)
	@touch $@
