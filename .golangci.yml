version: "2"
run:
  build-tags: [interop, manual]
linters:
  default: standard
  enable: [bodyclose, errorlint, nilerr, rowserrcheck, sqlclosecheck, unconvert, unparam]
  exclusions:
    # Closing what was only read, and printing.
    presets: [std-error-handling]
issues:
  max-same-issues: 0
