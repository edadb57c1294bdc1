version: "2"

run:
  build-tags: [vm]

linters:
  default: standard
  enable: [depguard, errorlint, exhaustive, gocritic, lll, revive, unparam]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    exhaustive:
      default-signifies-exhaustive: true
    lll:
      line-length: 120
      tab-width: 1
    # These are the arrows of docs/architecture.md. test/source checks the indirect ones.
    depguard:
      rules:
        evidence:
          files: ["**/evidence/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        roce:
          files: ["**/capture/roce/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/gopacket/gopacket]
        gatherers:
          files:
            - "**/probe/*.go"
            - "**/capture/**"
            - "**/sim/*.go"
            - "**/internal/wire/**"
            - "**/internal/host/**"
            - "**/internal/input/*/**"
            - "!$test"
          deny:
            - {pkg: github.com/arpflux/arpflux/diagnose, desc: a gatherer produces evidence and never judges it}
            - {pkg: github.com/arpflux/arpflux/internal/fix, desc: a gatherer produces evidence and never judges it}
        judge:
          files:
            - "**/diagnose/**"
            - "**/internal/finding/*.go"
            - "**/internal/kernel/*.go"
            - "**/internal/fix/*.go"
            - "!$test"
          deny:
            - {pkg: github.com/arpflux/arpflux/probe, desc: the judge sees only evidence}
            - {pkg: github.com/arpflux/arpflux/capture$, desc: the judge sees only evidence}
            - {pkg: github.com/arpflux/arpflux/sim, desc: the judge sees only evidence}
            - {pkg: github.com/arpflux/arpflux/internal/wire/observe, desc: the judge sees only evidence}
            - {pkg: github.com/arpflux/arpflux/internal/host, desc: the judge sees only evidence}
            - {pkg: github.com/arpflux/arpflux/internal/input, desc: the judge sees only evidence}
            - {pkg: github.com/arpflux/arpflux/internal/report, desc: the judge prints nothing}
            - {pkg: os, desc: the judge does no I/O} # a prefix, so os/exec too
            - {pkg: syscall, desc: the judge does no I/O}
            - {pkg: golang.org/x/sys, desc: the judge does no I/O}
        printers:
          files: ["**/internal/report/*.go", "**/internal/report/page/*.go", "!$test"]
          deny:
            - {pkg: github.com/arpflux/arpflux/probe, desc: a printer sees only the report}
            - {pkg: github.com/arpflux/arpflux/capture, desc: a printer sees only the report}
            - {pkg: github.com/arpflux/arpflux/internal/host, desc: a printer sees only the report}
            - {pkg: github.com/arpflux/arpflux/internal/input, desc: a printer sees only the report}
            - {pkg: github.com/arpflux/arpflux/internal/kernel, desc: a printer sees only the report}
  exclusions:
    rules:
      - linters: [errcheck]
        text: 'Error return value of .(.*\.)?Close. is not checked'

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
