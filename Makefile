# Each of run, test and bench first installs what it needs. Pass arguments in ARGS:
#   make run ARGS="--listen 127.0.0.1:8080"

RELEASE := $(or $(CARGO_TARGET_DIR),target)/release

.PHONY: run test bench package setup-test lint clippy unit e2e
# The steps of `test` share one build folder, and its browsers need the cores.
.NOTPARALLEL:

run:
	@scripts/setup run
	cargo build --release --locked -p deskside
	exec $(RELEASE)/deskside up $(ARGS)

test: setup-test lint clippy unit e2e

bench:
	@scripts/setup bench
	cargo build --release --locked
	node bench/run.mjs $(ARGS)

package:
	@scripts/setup run
	cargo build --release --locked --workspace
	scripts/package $(RELEASE)/deskside $(or $(ARGS),dist)

setup-test:
	@scripts/setup test

lint:
	cargo fmt --all --check
	npx biome ci --error-on-warnings
	npm --prefix web run check
	node scripts/check-requirements.mjs

# Clippy is the compiler of the debug build, as a pass of its own would check every dependency again.
clippy unit e2e: export RUSTC_WORKSPACE_WRAPPER := clippy-driver
clippy unit e2e: export CLIPPY_ARGS := -Dwarnings

clippy:
	cargo build --locked --workspace --all-targets

unit: clippy
	npm --prefix web test
	scripts/with-postgres cargo test --locked --workspace

e2e: clippy
	node --test --test-concurrency=$(or $(JOBS),2) --test-timeout=600000 --test-reporter=spec \
		$(or $(ARGS),tests/*.test.mjs)
