# The verifier page. Included by the Makefile, after it has set PEERS.

.PHONY: page lint-page

# verify.html is for handing on. The other copy is embedded in any reckon that is built afterwards.
page:
	go run ./internal/flight/page/build verify.html internal/flight/page/built/verify.html

# The flag is the builder's, so that the two share what they compile.
lint-page: $(PEERS)
	GOOS=js GOARCH=wasm go vet -trimpath ./internal/flight/page/wasm
	test/interop/node_modules/.bin/eslint --config test/interop/eslint.config.mjs internal/flight/page/web
