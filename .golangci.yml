version: "2"

run:
  relative-path-mode: cfg
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  # make lint runs go vet itself.
  disable: [govet]
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - nilnesserr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  exclusions:
    presets: [std-error-handling, comments]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable: [require-error, float-compare]
    # Who may import whom. Tests may reach further, to get real parts, except in e2e.
    depguard:
      rules:
        core-root:
          files: ["${config-path}/core/*.go", "!$test"]
          list-mode: lax
          allow: [sandbox/core/internal/compare$, sandbox/core/internal/hosttree$, sandbox/core/internal/pathalias$]
          deny:
            - { pkg: sandbox/, desc: &contracts "the root package holds contracts, and no implementation" }
            - { pkg: github.com/open-policy-agent/, desc: *contracts }
            - { pkg: github.com/hashicorp/go-plugin, desc: *contracts }
            - { pkg: google.golang.org/, desc: *contracts }
            - { pkg: github.com/docker/, desc: *contracts }
            - { pkg: database/sql, desc: *contracts }
            - { pkg: modernc.org/, desc: *contracts }
        hosttree:
          files: ["${config-path}/core/internal/hosttree/**"]
          deny: [{ pkg: sandbox/, desc: the core's root package imports this one }]
        core:
          files: ["${config-path}/core/**", "!$test"]
          list-mode: lax
          allow: [sandbox/core, sandbox/policies]
          deny: [{ pkg: sandbox/, desc: the core knows no front end and no language }]
        sdk:
          files: ["${config-path}/core/sdk/**"]
          list-mode: lax
          allow: [sandbox/core/sdk]
          deny: [{ pkg: sandbox/, desc: plugin authors must get the SDK without its siblings }]
        policies:
          files: ["${config-path}/policies/**", "!$test"]
          list-mode: strict
          allow: [$gostd]
        adapters:
          files: ["${config-path}/adapters/**", "!$test"]
          list-mode: lax
          allow: [sandbox/core$, sandbox/core/runs$, sandbox/adapters/http/internal/]
          deny: [{ pkg: sandbox/, desc: an adapter uses the core's root package and core/runs and nothing else of ours }]
        plugins:
          files: ["${config-path}/plugins/**", "!$test"]
          list-mode: lax
          allow: [sandbox/core/sdk]
          deny: [{ pkg: sandbox/, desc: a plugin uses the SDK and nothing else of ours }]
        e2e:
          files: ["${config-path}/e2e/**"]
          list-mode: lax
          allow: [sandbox/e2e]
          deny: [{ pkg: sandbox/, desc: end-to-end tests know only the built programs }]
