version: "2"
run:
  build-tags: [interop, manual]
linters:
  default: standard
  enable: [bodyclose, errorlint, lll, nilerr, rowserrcheck, sqlclosecheck, unconvert, unparam]
  settings:
    lll: {line-length: 120, tab-width: 4}
  exclusions:
    # Closing what was only read, and printing.
    presets: [std-error-handling]
    rules:
      # A fixture, such as a line of a log, cannot be broken.
      - linters: [lll]
        path: _test\.go$
issues:
  max-same-issues: 0
