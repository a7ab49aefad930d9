# Each target does its own set-up. All they need is Rust, a C compiler and Node.js.

NODE_MODULES := node_modules/.package-lock.json
CARGO_FLAGS := --workspace --locked
# Our own crates optimized, with their overflow checks and the dependencies as they are.
OPTIMIZED := $(foreach crate,chain-clients io audit anchor tests,--config profile.dev.package.fairplay-$(crate).opt-level=1)

# End-to-end tests mostly wait, and each holds a Clarity VM, so the number of cores is no guide.
export RUST_TEST_THREADS ?= 6

.PHONY: help demo dev test soak replay lies bench lint build dist check-install record-release tools

help: ## Show this list
	@sed -n 's/^\([a-z-]*\):.*## /make \1	/p' Makefile | expand -t 20

demo: build ## Play, seal and audit three days. HEADERS=FILE replays real Bitcoin headers
	@cargo run --locked --quiet --bin fairplay-demo -- $(if $(HEADERS),"$$HEADERS")

dev: build ## Keep a daemon and both chains running, to write a game against
	@cargo run --locked --quiet --bin fairplay-dev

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
STAGE = dist/fairplay-$(shell cargo pkgid fairplay-anchor | sed 's/.*@//')-$(shell rustc --print host-tuple)

dist: ## Build a release archive into dist/. PROFILE=dev is quicker
	rm -rf $(STAGE)
	cargo install --locked --path anchor --profile $(PROFILE) --no-track --root $(STAGE)
	mkdir $(STAGE)/completions
	$(STAGE)/bin/fairplay completions bash >$(STAGE)/completions/fairplay.bash
	$(STAGE)/bin/fairplay completions zsh >$(STAGE)/completions/_fairplay
	$(STAGE)/bin/fairplay completions fish >$(STAGE)/completions/fairplay.fish
	cp -R LICENSE-APACHE LICENSE-MIT $(wildcard *.md) config docs $(STAGE)
	tar -czf $(STAGE).tar.gz -C dist $(notdir $(STAGE))
	rm -r $(STAGE)

ROUTE := package

check-install: $(NODE_MODULES) ## Install from the packaged crates, or ROUTE=git, and try the result
	scripts/check-install $(ROUTE)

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
	@$(call need,node -e 'process.exit(+(parseInt(process.versions.node) < 20))',Node.js 20 or later)
	@$(call need,npm --version,npm)
