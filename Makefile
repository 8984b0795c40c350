# Rust 1.95 or later comes from rustup; the rest is installed here, on Debian and its kin.

BUILD_PACKAGES := build-essential m4
TEST_PACKAGES := $(BUILD_PACKAGES) libsleef-dev libopenblas-dev libblis-dev
CARGO := $(shell command -v cargo || echo $(HOME)/.cargo/bin/cargo)

.PHONY: run test bench lint install

run:
	@scripts/install-packages $(BUILD_PACKAGES)
	$(CARGO) run --release --locked -- sweep expf

test:
	@scripts/install-packages $(TEST_PACKAGES)
	$(CARGO) test --workspace --locked

bench:
	@scripts/install-packages $(TEST_PACKAGES)
	$(CARGO) bench --workspace --locked --bench '*'

lint:
	@scripts/install-packages $(BUILD_PACKAGES)
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings
	$(CARGO) clippy --package lastbit --no-default-features --locked -- -D warnings

install:
	@scripts/install-packages $(BUILD_PACKAGES)
	$(CARGO) install --locked --path crates/lastbit
