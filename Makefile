# Rust 1.95 or later comes from rustup; the rest is installed here, on Debian and its kin.

BUILD_PACKAGES := build-essential m4
TEST_PACKAGES := $(BUILD_PACKAGES) libsleef-dev libopenblas-dev libblis-dev musl clang python3-pip python3-venv git chromium \
	pocl-opencl-icd ocl-icd-libopencl1 mesa-vulkan-drivers libvulkan1 qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
CARGO := $(shell command -v cargo || echo $(HOME)/.cargo/bin/cargo)

# NVIDIA's compiler and headers, which need no GPU.
NVIDIA := $(CURDIR)/target/nvidia
CUDA_ENV := CUDA_HOME=$(NVIDIA)/nvidia/cuda_runtime LD_LIBRARY_PATH=$(NVIDIA)/nvidia/cuda_nvrtc/lib$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}

VENV := $(CURDIR)/target/venv
PYTHON_TOOLS := maturin mypy ruff numpy pytest
PYTHON_TESTS := $(PYTHON_TOOLS) pytest-xdist scipy ml_dtypes torch jax 'dask[distributed]'
PIP := test -x $(VENV)/bin/pip || python3 -m venv $(VENV); $(VENV)/bin/pip install --quiet --disable-pip-version-check
DEVELOP := PATH=$(dir $(CARGO)):$$PATH VIRTUAL_ENV=$(VENV) $(VENV)/bin/maturin develop --quiet

.PHONY: run test bench lint install

run:
	@scripts/install-packages $(BUILD_PACKAGES)
	$(CARGO) run --release --locked -- sweep expf

test:
	@scripts/install-packages $(TEST_PACKAGES)
	@test -d $(NVIDIA)/nvidia/cuda_nvrtc || python3 -m pip install --quiet --target $(NVIDIA) \
		'nvidia-cuda-nvrtc-cu12==12.9.*' 'nvidia-cuda-runtime-cu12==12.9.*'
	$(CUDA_ENV) $(CARGO) test --workspace --locked
	$(PIP) $(PYTHON_TESTS)
	$(DEVELOP)
	$(VENV)/bin/pytest --quiet

bench:
	@scripts/install-packages $(TEST_PACKAGES)
	$(CARGO) bench --workspace --locked --bench '*'
	$(PIP) $(PYTHON_TESTS)
	$(DEVELOP) --release
	$(VENV)/bin/python python/benches/speed.py

lint:
	@scripts/install-packages $(BUILD_PACKAGES) python3-venv
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings
	$(CARGO) clippy --package lastbit --no-default-features --locked -- -D warnings
	$(PIP) $(PYTHON_TOOLS)
	$(VENV)/bin/ruff format --check python
	$(VENV)/bin/ruff check python
	$(VENV)/bin/mypy

install:
	@scripts/install-packages $(BUILD_PACKAGES)
	$(CARGO) install --locked --path crates/lastbit
