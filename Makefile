# Each target does its own set-up. All they need is Rust, a C compiler and Node.js.

NODE_MODULES := node_modules/.package-lock.json
CARGO_FLAGS := --workspace --locked
# Our own crates optimized, with their overflow checks and the dependencies as they are.
OPTIMIZED := $(foreach crate,chain-clients io audit anchor tests,--config profile.dev.package.fairplay-$(crate).opt-level=1)

# End-to-end tests mostly wait, and each holds a Clarity VM, so the number of cores is no guide.
export RUST_TEST_THREADS ?= 6

.PHONY: help demo dev sudoku test soak replay lies bench lint build dist check-install check-openapi record-release tools

help: ## Show this list
	@sed -n 's/^\([a-z-]*\):.*## /make \1	/p' Makefile | expand -t 20

demo: build ## Play, seal and audit three days. HEADERS=FILE replays real Bitcoin headers
	@cargo run --locked --quiet --bin fairplay-demo -- $(if $(HEADERS),"$$HEADERS")

# The devnet runs the program that was built here.
DEVNET := PATH="$(CURDIR)/target/debug:$(CURDIR)/node_modules/.bin:$$PATH" fairplay-devnet

dev: build ## Keep a daemon and both chains running, to write a game against
	@$(DEVNET)

sudoku: build ## Serve the example game on a devnet. GAME_HOST=0.0.0.0 lets a phone on your network play
	@# A devnet forgets all when it ends, and so must the game.
	@export GAME_DATA=$$(mktemp -d); trap 'rm -r "$$GAME_DATA"' EXIT; trap : INT TERM; \
	$(DEVNET) --config examples/sudoku/fairplay.toml -- node examples/sudoku/server.js

test: $(NODE_MODULES) ## Run every test
	cargo build $(CARGO_FLAGS) --bins --tests --examples
	cargo test $(CARGO_FLAGS) --no-fail-fast
	$(if $(wildcard ../shared/data),cargo test $(CARGO_FLAGS) --tests -- --ignored shared_data)
	npm test
	npm run test:daemon
	npm run test:page

soak: ## Simulate a hundred years of faults, and 200,000 lies. SEED=N starts from another seed
	cargo test $(CARGO_FLAGS) $(OPTIMIZED) --test sim -- --ignored --nocapture --test-threads 1 soak

replay: ## Show the log of one simulated life: make replay SEED=N
	cargo test $(CARGO_FLAGS) --test sim -- --ignored --exact --nocapture replay

lies: ## Tell the lies of one seed again: make lies SEED=N
	cargo test $(CARGO_FLAGS) --test sim -- --ignored --exact --nocapture audit::liar::replay

bench: $(NODE_MODULES) ## Measure the release build beside its baselines. PARTS=... picks some, and BASELINE=FILE is a release
	cargo build $(CARGO_FLAGS) --release --bin fairplay --bin fairplay-bench
	@cargo run --locked --release --quiet --bin fairplay-bench -- $(PARTS)

lint: $(NODE_MODULES) ## Check formatting, lints and types
	cargo fmt --all --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	cargo clippy --locked --package fairplay-anchor -- -D warnings # as users build it, without `internals`
	cargo clippy --locked --package fairplay-audit --all-targets -- -D warnings # without `fetch`
	npm run lint
	npm run typecheck

build: $(NODE_MODULES) ## Build the programs into target/debug
	cargo build $(CARGO_FLAGS) --bins

PROFILE := release

dist: $(NODE_MODULES) ## Build a release archive into dist/. PROFILE=dev is quicker
	cargo install --locked --path anchor --profile $(PROFILE) --no-track --force --root target/dist
	scripts/make-archive target/dist/bin/fairplay dist

ROUTE := package

check-install: $(NODE_MODULES) ## Install from the packaged crates, or ROUTE=git, and port a game outside the checkout
	scripts/check-install $(ROUTE)

PYTHON_TOOLS := target/python

check-openapi: build $(PYTHON_TOOLS)/installed ## Validate /openapi.json, play through a generated client, and fuzz. Needs Python 3.11
	PATH="$(CURDIR)/$(PYTHON_TOOLS)/bin:$$PATH"; $(DEVNET) --config /dev/null --port 0 --day 2026-10-25 -- tests/openapi/check

$(PYTHON_TOOLS)/installed: tests/openapi/requirements.txt
	python3 -m venv --clear $(PYTHON_TOOLS)
	$(PYTHON_TOOLS)/bin/pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	@touch $@

record-release: build ## Keep what this checkout stores and answers, as tests/releases/NAME
	cargo test $(CARGO_FLAGS) --test e2e -- --ignored --exact release::record::record

$(NODE_MODULES): package-lock.json | tools
	npm ci --no-audit --no-fund
	@touch $@

# Ends make with one line, before anything is built.
need = $(if $(shell $(1) >/dev/null 2>&1 && echo found),,$(error $(2) is needed))

tools:
	@$(call need,cargo --version,Rust (https://rustup.rs))
	@$(call need,$(CC) --version,A C compiler)
	@$(call need,node -v | awk -F'[v.]' '{ new = $$2 * 1000 + $$3 >= 20019 } END { exit !new }',Node.js 20.19 or later)
	@$(call need,npm --version,npm)
