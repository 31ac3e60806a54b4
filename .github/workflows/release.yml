name: Release archives

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  dist:
    # The plugins that use tree-sitter need a C compiler for their platform, so each archive is built on its own.
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15, windows-2022]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: make dist
        env:
          GOFLAGS: -trimpath
      # The build goes on without the console's editor, but a release must have it.
      - run: test -s adapters/http/console/static/built/libraries.js
      - uses: actions/upload-artifact@v4
        with:
          name: sandbox-${{ matrix.runner }}
          path: dist/
