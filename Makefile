LINT_VERSION := 2.12.2
LINT := .tools/$(LINT_VERSION)/bin/golangci-lint
# The linter's cache holds files' paths, so no two checkouts may share it.
export GOLANGCI_LINT_CACHE := $(abspath .tools/lint-cache)
PEERS := test/interop/node_modules/.package-lock.json

WITH_POSTGRES := pg_virtualenv -t -o fsync=on env RECKON_TEST_POSTGRES=postgres://

CONCURRENT := ./flight ./flight/mcpproxy ./internal/watch/alert ./internal/evm/rpc ./internal/reconcile/engine ./internal/flight/hub/... ./internal/llm ./internal/store ./internal/watch
# To save minutes, there is no debug information, and two huge generated libraries are neither watched nor inlined.
UNWATCHED := -race=false -d=checkptr=0 -dwarf=false -l
RACE_FLAGS := -race -ldflags=-w -gcflags=all=-dwarf=false -gcflags='modernc.org/...=$(UNWATCHED)' -gcflags='github.com/anthropics/...=$(UNWATCHED) -N'

.PHONY: build demo test test-postgres race race-build peers lint interop generate golden bench

build: page
	CGO_ENABLED=0 go build -trimpath -o reckon ./cmd/reckon

demo:
	go run ./cmd/reckon demo

test:
	go test ./...

# The same, with the hub's tests on a throwaway PostgreSQL too. Needs Debian's postgresql.
test-postgres:
	$(WITH_POSTGRES) go test ./...

# The packages that run work side by side, under the race detector. Needs a C compiler.
race:
	go test -vet=off $(RACE_FLAGS) $(CONCURRENT)

# All that race compiles.
race-build:
	go list $(RACE_FLAGS) -deps -test -export $(CONCURRENT) >/dev/null

lint: $(LINT) $(PEERS) lint-page sdk-lint sdk-types
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	$(LINT) run
	cd test/interop && npx eslint .

# The verdict table and each cause on anvil, through the makers' own contracts; the SDKs; the page.
# Needs npm, micromamba and chromium.
interop: $(PEERS) sdk
	go mod download
	go test -tags interop -run Interop ./test/...

# All that interop and lint fetch.
peers: $(PEERS) sdk $(LINT)

# The demo's bytecode, from its Solidity. Needs npm.
generate:
	go generate ./internal/demo/contracts

golden:
	go test ./tui -run 'Golden|Manual' -update

# The figures of docs/performance.md, in about 35 minutes. Needs npm and Debian's postgresql.
bench: $(PEERS)
	go test -tags interop -run '^$$' -bench 'CheckMainnet|DemoStart|BesideViem' -benchtime 5x ./test/check
	go test -p 1 -tags interop -run '^$$' -bench 'Investigate|BesideCast|CheckAtScale' -benchtime 1x -timeout 40m ./test/check ./test/forensics
	go test -p 1 -run '^$$' -bench Landed -benchtime 20x ./test/landed
	go test -p 1 -run '^$$' -bench Proxy -benchtime 2000x -count 3 ./test/flight
	CGO_ENABLED=0 go test -p 1 -run '^$$' -bench WatchSoak -benchtime 1x -timeout 20m -v ./test/watch
	go test -p 1 -run '^$$' -bench Flight -benchtime 3x ./test/flight
	go test -p 1 -run '^$$' -bench 'DeadEndpoint|Console' -benchtime 1x -timeout 30m ./test/check ./test/console
	$(WITH_POSTGRES) go test -p 1 -run '^$$' -bench Hub -benchtime 1x ./test/hub
	go test -p 1 -run '^$$' -bench . ./tui ./reconcile/record

# It includes go vet.
$(LINT):
	micromamba create -y -q -p $(abspath .tools/$(LINT_VERSION)) --override-channels -c conda-forge golangci-lint=$(LINT_VERSION)

$(PEERS): test/interop/package-lock.json
	cd test/interop && npm ci --no-audit --no-fund

include internal/flight/page/page.mk
include flight/sdk/sdk.mk
include internal/app/dist/dist.mk
include internal/testkit/fuzzkit/fuzz.mk
