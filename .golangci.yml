version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    # Unchecked errors from Close, Flush, Remove and printing.
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
