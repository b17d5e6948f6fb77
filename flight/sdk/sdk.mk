# The SDKs' tools and checks. The Makefile includes this, so paths are from the repository's root.
SDK_TS := flight/sdk/typescript
SDK_PY := flight/sdk/python
SDK_NODE := $(SDK_TS)/node_modules/.package-lock.json
SDK_DIST := $(SDK_TS)/dist/index.js
SDK_CONDA := $(SDK_PY)/.conda/installed

.PHONY: sdk sdk-lint sdk-types sdk-pack

# All that the SDKs' tests need. Needs npm and micromamba.
sdk: $(SDK_DIST) $(SDK_CONDA)

sdk-lint: $(SDK_NODE) $(SDK_CONDA)
	cd $(SDK_TS) && npx eslint .
	cd $(SDK_PY) && .conda/bin/ruff check src tests && .conda/bin/ruff format --check src tests

# The TypeScript is checked as it is compiled.
sdk-types: sdk
	cd $(SDK_PY) && .conda/bin/mypy

# The npm package and the wheel.
sdk-pack: sdk
	cd $(SDK_TS) && npm pack
	cd $(SDK_PY) && .conda/bin/python -m pip wheel --no-index --no-deps --no-build-isolation --wheel-dir dist .

$(SDK_DIST): $(SDK_NODE) $(SDK_TS)/tsconfig.json $(wildcard $(SDK_TS)/src/*.ts)
	cd $(SDK_TS) && rm -rf dist && npx tsc

$(SDK_NODE): $(SDK_TS)/package-lock.json
	cd $(SDK_TS) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

$(SDK_CONDA): $(SDK_PY)/conda-packages.txt
	@command -v micromamba >/dev/null || { echo "micromamba is not on the PATH: install it, to get the Python SDK's tools from conda-forge" >&2; exit 1; }
	rm -rf $(@D)
	micromamba create -y -q -p $(abspath $(@D)) --override-channels -c conda-forge $$(cat $<)
	touch $@
