name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: screenshots
          path: target/screenshots

  release:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: powerpc64le-unknown-linux-gnu, runner: ubuntu-24.04, emulator: qemu-ppc64le -L /usr/powerpc64le-linux-gnu }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: sudo apt-get update && sudo apt-get install --yes qemu-user libc6-ppc64el-cross libgcc-s1-ppc64el-cross
        if: matrix.emulator
      - run: cargo test --locked -- --skip real_programs
        if: ${{ !matrix.emulator }}
      - run: editors/release ${{ matrix.target }}
      - run: tests/run install
        if: matrix.target == 'x86_64-unknown-linux-gnu'
      - name: Run the archive's executable on the demo
        working-directory: editors/demo
        run: |
          tar -xzf ../../target/dist/*.tar.gz -C "$RUNNER_TEMP" --strip-components 1
          ${{ matrix.emulator }} "$RUNNER_TEMP/bin/ranklens" triage heat.log | grep 'heat.c:12'
      - name: Install the wheel and run it on the demo
        if: ${{ !matrix.emulator }}
        working-directory: editors/demo
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install --no-index ../../target/dist/*.whl
          "$RUNNER_TEMP/venv/bin/ranklens" triage heat.log | grep 'heat.c:12'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/dist
