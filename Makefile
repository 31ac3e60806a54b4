# docs/development.md describes each target.

PREFIX ?= $(HOME)/.local
VERSION := $(or $(VERSION),$(shell git describe --tags --always --dirty 2>/dev/null),dev)
export PREFIX VERSION

# One setting for builds, tests and linters lets them share Go's cache. Only tree-sitter plugins turn cgo on.
export CGO_ENABLED := 0

PLUGINS := $(notdir $(patsubst %/,%,$(dir $(wildcard plugins/*/go.mod))))
PROGRAMS := bin/sandbox bin/sandbox-guest $(PLUGINS:%=bin/sandbox-plugin-%)
# For a Docker daemon of another architecture than the host's.
GUESTS := bin/sandbox-guest-linux-amd64 bin/sandbox-guest-linux-arm64
# The web console's editor, which bin/sandbox embeds.
BUNDLE := adapters/http/console/static/built/libraries.js
define BUILD
$(strip $(1) go build) -ldflags "$(strip -s -w $(3))" -o $@ $(2)
@chmod 755 bin $@
endef

# Go knows best what is up to date, so the programs are phony too.
.PHONY: build guests run install dist soak test test-modern test-engines race lint cross bench proto clean $(PROGRAMS) $(GUESTS)

build: $(PROGRAMS)

$(BUNDLE): $(wildcard adapters/http/console/bundle/*.js*) .ci/bundle
	@bash .ci/bundle $@

# The tag leaves out a Markdown renderer, whose set-up would slow every start.
bin/sandbox: $(BUNDLE)
	$(call BUILD,,-tags urfave_cli_no_docs ./cmd/sandbox,-X sandbox/cmd/internal/app.version=$(VERSION))

bin/sandbox-guest:
	$(call BUILD,GOOS=linux,./cmd/sandbox-guest)

guests: $(GUESTS)

$(GUESTS): bin/sandbox-guest-linux-%:
	$(call BUILD,GOOS=linux GOARCH=$*,./cmd/sandbox-guest)

$(PLUGINS:%=bin/sandbox-plugin-%): bin/sandbox-plugin-%:
	$(call BUILD,$(if $(shell grep -l tree-sitter plugins/$*/go.mod),CGO_ENABLED=1),./plugins/$*)

run: build
	cd docs/examples && ../../bin/sandbox run --file sales.csv sales_report.py sales.csv

install: build $(wildcard $(GUESTS))
	@bash .ci/install $(PROGRAMS) $(wildcard $(GUESTS))

dist: build guests
	@bash .ci/dist $(PROGRAMS) $(GUESTS)

test: build
	@bash .ci/test

test-modern: bin/sandbox bin/sandbox-guest $(addprefix bin/sandbox-plugin-,bash javascript python)
	@bash .ci/test-modern

test-engines: build
	@bash .ci/test-engines

soak: build
	go test -count=1 -timeout 6h -v ./e2e/soak -runs $${RUNS:-100000} -seed $${SEED:-$$$$}

race:
	CGO_ENABLED=1 go test -race $$(go list -m -f '{{.Path}}/...' | grep -v /e2e/)

lint:
	@bash .ci/lint

cross:
	GOOS=darwin go vet ./cmd/sandbox
	GOOS=windows go vet ./cmd/sandbox
	GOOS=linux GOARCH=arm64 go vet ./cmd/sandbox-guest
	@# Only the linker checks the launcher's stack, which is deepest in a debug build on arm64.
	GOOS=linux GOARCH=arm64 go build -gcflags='syscall=-N -l' -gcflags='sandbox/core/internal/launcher=-N -l' -o /dev/null ./cmd/sandbox-guest

bench: build
	@bash -c 'source .ci/common.sh; use_daemon; go run ./e2e/bench'

proto:
	@bash .ci/proto

clean:
	rm -rf bin dist .tools .ci/node_modules adapters/http/console/bundle/node_modules $(dir $(BUNDLE))
