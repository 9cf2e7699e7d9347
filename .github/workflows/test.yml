name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        go: [oldest, stable]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      SETTLE_TEST_DEEP: 1
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          # With no version, the oldest that go.mod allows is used.
          go-version: ${{ matrix.go == 'stable' && 'stable' || '' }}
          go-version-file: go.mod
      - run: go test ./...
      - run: go test -race ./...

      - name: Measure this runner's clock
        if: ${{ !cancelled() }}
        run: |
          mkdir -p dist
          go run ./cmd/clockprobe --json | tee dist/clockprobe.json
      - name: Audit this runner's filesystem
        if: ${{ !cancelled() }}
        run: |
          go run ./cmd/clockprobe audit | tee dist/audit.txt
          # The audit fails if it tested nothing at all. Here young and old files must each be tested.
          grep -E '^settle: 0 stale, [1-9]' dist/audit.txt
          grep -E '^settle-old: 0 stale, [1-9]' dist/audit.txt
      - name: Show both in the summary
        if: ${{ !cancelled() }}
        run: |
          {
            echo '```'
            cat dist/audit.txt dist/clockprobe.json
            echo '```'
          } >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: clockprobe-${{ matrix.os }}-${{ matrix.go }}
          path: dist/

  linux:
    name: ${{ matrix.steps }}
    strategy:
      fail-fast: false
      matrix:
        steps:
          - lab
          - format vet staticcheck build test deep cross workflows
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: .ci/run ${{ matrix.steps }}
