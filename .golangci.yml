version: "2"

run:
  build-tags: [vm]

linters:
  default: standard
  enable: [depguard, errorlint, exhaustive, gocritic, revive, unparam]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    exhaustive:
      default-signifies-exhaustive: true
    # Gather, judge and print stay separate, so that every mode ends in the same judge.
    depguard:
      rules:
        evidence:
          files: ["**/evidence/*.go", "!$test"]
          deny:
            - {pkg: github.com/arpflux/arpflux, desc: evidence is plain data and imports nothing of ours}
        gatherers:
          files:
            - "**/probe/**"
            - "**/capture/**"
            - "**/sim/**"
            - "**/internal/wire/observe/**"
            - "**/internal/host/**"
            - "**/internal/input/paste/**"
            - "!**/sim/simtest/**"
            - "!$test"
          deny:
            - {pkg: github.com/arpflux/arpflux/diagnose, desc: a gatherer produces evidence and never judges it}
        judge:
          files: ["**/diagnose/**", "!$test"]
          deny:
            - {pkg: github.com/arpflux/arpflux/probe, desc: diagnose sees only evidence}
            - {pkg: github.com/arpflux/arpflux/capture, desc: diagnose sees only evidence}
            - {pkg: github.com/arpflux/arpflux/sim, desc: diagnose sees only evidence}
            - {pkg: github.com/arpflux/arpflux/internal/wire/observe, desc: diagnose sees only evidence}
            - {pkg: github.com/arpflux/arpflux/internal/host, desc: diagnose sees only evidence}
            - {pkg: github.com/arpflux/arpflux/internal/input/paste, desc: diagnose sees only evidence}
            - {pkg: os, desc: diagnose does no I/O} # a prefix, so os/exec too
            - {pkg: syscall, desc: diagnose does no I/O}
            - {pkg: golang.org/x/sys, desc: diagnose does no I/O}
  exclusions:
    rules:
      - linters: [errcheck]
        text: 'Error return value of .(.*\.)?Close. is not checked'

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
