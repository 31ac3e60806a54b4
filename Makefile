# docs/development.md describes each target.

PREFIX ?= $(HOME)/.local
export PREFIX

# One setting for builds, tests and linters lets them share Go's cache. Only tree-sitter plugins turn cgo on.
export CGO_ENABLED := 0

PLUGINS := $(notdir $(patsubst %/,%,$(dir $(wildcard plugins/*/go.mod))))
PROGRAMS := bin/sandbox bin/sandbox-guest $(PLUGINS:%=bin/sandbox-plugin-%)
define BUILD
$(strip $(1) go build) -ldflags "-s -w" -o $@ $(2)
@chmod 755 bin $@
endef

# Go knows best what is up to date, so the programs are phony too.
.PHONY: build run install test race lint cross bench proto clean $(PROGRAMS)

build: $(PROGRAMS)

bin/sandbox:
	$(call BUILD,,./cmd/sandbox)

bin/sandbox-guest:
	$(call BUILD,GOOS=linux,./cmd/sandbox-guest)

$(PLUGINS:%=bin/sandbox-plugin-%): bin/sandbox-plugin-%:
	$(call BUILD,$(if $(shell grep -l tree-sitter plugins/$*/go.mod),CGO_ENABLED=1),./plugins/$*)

run: build
	cd docs/examples && ../../bin/sandbox run --file sales.csv sales_report.py sales.csv

install: build
	@bash .ci/install $(PROGRAMS)

test: build
	@bash .ci/test

race:
	CGO_ENABLED=1 go test -race $$(go list -m -f '{{.Path}}/...' | grep -v /e2e/)

lint:
	@bash .ci/lint

cross:
	GOOS=darwin go vet ./cmd/sandbox
	GOOS=windows go vet ./cmd/sandbox

bench: build
	go run ./e2e/bench

proto:
	@bash .ci/proto

clean:
	rm -rf bin dist .tools .ci/node_modules
