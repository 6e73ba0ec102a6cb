# Each target does all of its own set-up. `make help` lists them.

# Which corpus: paper, open, nyt24, sample or a file. By default paper if its files are there, else sample.
DATA ?=
# A folder that holds the public corpora, to use in place of downloading them.
FROM ?=
# PARSE=1 parses the corpus with spaCy first, and SLURM=1 submits the jobs to Slurm with the options in SBATCH.
PARSE ?=
SLURM ?=
SBATCH ?=
DEVICE ?= auto
# More arguments for relmine, or for the benchmark.
ARGS ?=
PREFIX ?= $(HOME)/.local

TARGET := $(or $(CARGO_TARGET_DIR),target)
RELMINE := "$(TARGET)/release/relmine"
CACHE := $(or $(RELMINE_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/relmine)
TOOLS := $(CACHE)/tools
PEERS := $(CACHE)/peers
SUITES := table1 table2 table3 table5 figure1 figure2 claims
is_on = $(filter-out 0 no false,$(1))

# No target is a file.
.PHONY: $(shell sed -n 's/^\([a-z0-9-]*\):.*/\1/p' Makefile) $(SUITES:%=reproduce-%)

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 20
	@echo "reproduce-NAME      One of: $(SUITES). Takes DATA=, FROM=, PARSE=1, SLURM=1, DEVICE= and ARGS="

libtorch:
	@third_party/check-prerequisites.sh
	@[ -n "$$LIBTORCH" ] || { cut=$$(third_party/install-libtorch.sh) && { [ "$$(readlink .libtorch)" = "$$cut" ] || ln -sfn "$$cut" .libtorch; }; }

build: libtorch ## Build target/release/relmine
	cargo build --release --locked

spacy: ## Install spaCy, for `relmine data parse` and PARSE=1
	@third_party/install-spacy.sh "$(CACHE)/spacy"

cuda: ## Install a libtorch for this machine's GPUs, or CUDA_BUILD=cu126, cu128 or cu130
	@third_party/install-libtorch.sh cuda

demo: build ## Find the relations in five short documents; the first run downloads 2.7 GB of models
	$(strip $(RELMINE) discover experiments/demo --out runs/demo --device $(DEVICE) $(ARGS))

# The paper's results

FETCH_open := re-docred wiki80
FETCH_nyt24 := nyt24-typed wiki80

data: build $(if $(call is_on,$(PARSE)),spacy)
	$(if $(FETCH_$(DATA)),$(RELMINE) data fetch $(FETCH_$(DATA)) $(if $(FROM),--from "$(FROM)") >/dev/null)

run_suite = $(RELMINE) $(if $(call is_on,$(SLURM)),slurm,reproduce) experiments/suites/$(1).yaml --device $(DEVICE) \
	$(if $(DATA),--data "$(DATA)") $(if $(call is_on,$(PARSE)),--parse) $(ARGS) $(if $(call is_on,$(SLURM)),-- $(SBATCH))

$(SUITES:%=reproduce-%): reproduce-%: data
	$(strip $(call run_suite,$*))

reproduce: data ## Every table and figure of the paper, on one HTML page
	$(strip $(call run_suite,all))

compare: data ## The prompt model beside Table 1's models
	$(strip $(call run_suite,compare))

# Checks

test: libtorch ## Run the tests that need no network, corpus or GPU
	cargo test --locked

tools:
	@third_party/python-env.sh "$(TOOLS)" third_party/tools.txt

peers:
	@third_party/python-env.sh "$(PEERS)" third_party/peers.txt

lint: libtorch tools peers ## rustfmt, clippy, ruff and mypy
	cargo fmt --all --check
	cargo clippy --locked --all-targets -- -D warnings
	"$(TOOLS)/bin/ruff" check
	"$(TOOLS)/bin/ruff" format --check
	"$(TOOLS)/bin/mypy" --python-executable "$(PEERS)/bin/python"

test-cuda: $(if $(shell command -v cargo),libtorch) ## Compare each model on a GPU with the CPU; fails without a GPU
	tests/cuda.sh

verify-cuda: $(if $(shell command -v cargo),libtorch) ## The GPU tests and benchmarks; a node needs no Rust and no network
	tests/cuda.sh --bench

test-cuda-host: build peers ## With no GPU, run each model through CUDA libtorch's checks of devices and shapes
	tests/cuda-host/run.sh $(RELMINE) "$(PEERS)/bin/python"

test-examples: build peers ## Check the Rust and Python examples against the command line
	cargo build --release --locked --example train_and_assign
	tests/examples.sh $(RELMINE) "$(TARGET)/release/examples/train_and_assign" "$(PEERS)/bin/python"

test-install: build ## Install into a temporary folder, and train and discover with that copy
	@prefix=$$(mktemp -d) && trap 'rm -rf "$$prefix"' EXIT && third_party/bundle.sh $(RELMINE) "$$prefix" && tests/install.sh "$$prefix"

test-slurm: build ## Run a suite through a real Slurm on loopback
	tests/slurm/run.sh $(RELMINE)

test-corpora: libtorch ## Check the readers and scores on the public corpora in FROM=
	RELMINE_CORPORA="$(abspath $(or $(FROM),data))" cargo test --locked --test relmine corpora:: -- --ignored

test-outputs: libtorch ## Open the exports with rdflib and NetworkX, and the report in Chromium
	@third_party/python-env.sh "$(CACHE)/outputs" third_party/outputs.txt
	cargo build --locked
	RELMINE="$(TARGET)/debug/relmine" "$(CACHE)/outputs/bin/pytest" -q -p no:cacheprovider tests/outputs

bench: ## Every benchmark, each beside its peer
	$(MAKE) --keep-going -j1 bench-training bench-encoder $(if $(filter cuda%,$(DEVICE)),,bench-clustering bench-discovery)

bench-training: build peers ## Time training beside PyTorch, on the CPU or with DEVICE=cuda
	"$(PEERS)/bin/python" benches/training.py $(RELMINE) --device $(subst auto,cpu,$(DEVICE)) $(ARGS)

bench-discovery: build peers ## Time `discover` beside Hugging Face, on TEXT= or else the demo's documents
	"$(PEERS)/bin/python" benches/discovery/speed.py $(RELMINE) "$(or $(TEXT),experiments/demo)" $(ARGS)

bench-encoder: libtorch peers ## Time the encoders beside Hugging Face's, on the CPU or with DEVICE=cuda
	"$(PEERS)/bin/python" benches/encoder.py --device $(subst auto,cpu,$(DEVICE))

bench-clustering: libtorch ## Time the clustering of 100,000 and of a million vectors
	cargo bench --locked --bench clustering

bench-quality: build peers ## Score the prompt model beside EType and PromptORE, on the public corpora in FROM=
	"$(PEERS)/bin/python" benches/quality.py $(RELMINE) "$(or $(FROM),data)" $(ARGS)

# Shipping

install: build ## Put relmine in PREFIX/bin, and libtorch beside it
	third_party/bundle.sh $(RELMINE) "$(DESTDIR)$(PREFIX)"

dist: build ## A tarball in dist/ that runs where it is unpacked
	@name=relmine-$$($(RELMINE) --version | cut -d' ' -f2)-$$(uname -m)-linux && rm -rf "dist/$$name" && \
	third_party/bundle.sh $(RELMINE) "dist/$$name" && cp -r README.md LICENSE CHANGELOG.md docs "dist/$$name" && \
	tar -C dist --owner=0 --group=0 -czf "dist/$$name.tar.gz" "$$name" && rm -rf "dist/$$name" && echo "Wrote dist/$$name.tar.gz"
