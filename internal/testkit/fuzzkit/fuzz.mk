# Included by the Makefile.

.PHONY: fuzz

FUZZTIME ?= 30s
FUZZ ?= Fuzz

# Each fuzz test whose name starts with FUZZ, in turn, since Go runs one at a time. Go writes a failing input to
# the package's testdata/fuzz, where it becomes a test. Left to itself, it would spend a minute shrinking each new input.
fuzz:
	@found=$$(grep -rEo --include='*_test.go' --exclude-dir=node_modules '^func $(FUZZ)\w*\(f \*testing.F' . | sort | sed -E 's|/[^/]*:func (\w+).*|:\1|'); \
	test -n "$$found" || { echo "no fuzz test's name starts with $(FUZZ)"; exit 1; }; \
	failed=; for each in $$found; do \
		echo "$$each"; \
		go test -run '^$$' -fuzz "^$${each#*:}\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x -timeout 10m "$${each%:*}" || failed="$$failed $$each"; \
	done; \
	test -z "$$failed" || { echo "failed:$$failed"; exit 1; }
