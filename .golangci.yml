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
      # Tables of cases and scripts read better unbroken.
      - linters: [lll]
        path: _test\.go$
issues:
  max-same-issues: 0
