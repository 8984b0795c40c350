# Rust 1.95 or later comes from rustup; the rest is installed here, on Debian and its kin.

BUILD_PACKAGES := build-essential m4
TEST_PACKAGES := $(BUILD_PACKAGES) git python3-venv libsleef-dev libopenblas-dev
FULL_PACKAGES := $(TEST_PACKAGES) libblis-dev musl clang chromium \
	pocl-opencl-icd ocl-icd-libopencl1 mesa-vulkan-drivers libvulkan1 qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
CARGO := $(shell command -v cargo || echo $(HOME)/.cargo/bin/cargo)

NVIDIA := $(CURDIR)/target/nvidia
CUDA_ENV := CUDA_HOME=$(NVIDIA)/nvidia/cuda_runtime LD_LIBRARY_PATH=$(NVIDIA)/nvidia/cuda_nvrtc/lib$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}

VENV := $(CURDIR)/target/venv
PIP := test -x $(VENV)/bin/pip || python3 -m venv $(VENV); $(VENV)/bin/pip install --quiet --disable-pip-version-check
DEVELOP := PATH=$(dir $(CARGO)):$$PATH VIRTUAL_ENV=$(VENV) $(VENV)/bin/maturin develop --quiet

.PHONY: run test test-rust test-python test-full bench lint install

run:
	@scripts/install-packages $(BUILD_PACKAGES)
	$(CARGO) run --release --locked -- sweep expf

test:
	@scripts/install-packages $(TEST_PACKAGES)
	$(PIP) -r requirements/test.txt
	$(DEVELOP)
	$(MAKE) --jobs 2 --output-sync --no-print-directory test-rust test-python

# The two halves of `test`. They run side by side, since pytest uses one core.
test-rust:
	$(CARGO) test --workspace --locked

test-python:
	$(VENV)/bin/pytest --quiet -m 'not full'

# It adds the tests that `test` leaves out, and runs them on the same build.
test-full: test
	@scripts/install-packages $(FULL_PACKAGES)
	$(PIP) -r requirements/full.txt
	test $(NVIDIA) -nt requirements/nvrtc.txt || { $(PIP) --upgrade --target $(NVIDIA) -r requirements/nvrtc.txt; }
	$(CUDA_ENV) $(CARGO) test --workspace --locked --tests -- --ignored
	$(VENV)/bin/pytest --quiet -m full

bench:
	@scripts/install-packages $(FULL_PACKAGES)
	$(CARGO) bench --workspace --locked --bench '*'
	$(PIP) -r requirements/full.txt
	$(DEVELOP) --release
	$(VENV)/bin/python python/benches/speed.py

lint:
	@scripts/install-packages $(BUILD_PACKAGES) python3-venv
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings
	$(CARGO) clippy --package lastbit --no-default-features --locked -- -D warnings
	$(PIP) -r requirements/lint.txt
	$(VENV)/bin/ruff format --check python
	$(VENV)/bin/ruff check python
	$(VENV)/bin/mypy

install:
	@scripts/install-packages $(BUILD_PACKAGES)
	$(CARGO) install --locked --path crates/lastbit
