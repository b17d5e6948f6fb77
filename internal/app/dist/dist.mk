# Archives and Debian packages. Included by the Makefile; docs/install.md has the variables.

.PHONY: dist

DIST ?= dist
DIST_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST_CGO ?= 0
DIST_FLAGS ?= -trimpath

dist:
	CGO_ENABLED=$(DIST_CGO) DIST_FLAGS='$(DIST_FLAGS)' internal/app/dist/build.sh '$(DIST)' $(DIST_PLATFORMS)
