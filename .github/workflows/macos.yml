# What only a Mac can check. GitHub's hosted Macs have a virtual GPU that lacks simdgroup matrices and may lack SIMD sums,
# so there the kernels are only compiled. Start this by hand with the label of a real Mac to run every case and the benchmark.
name: macos

on:
  pull_request:
    paths: ["metal/**", "gridcheck/parity/**", "gridcheck/runner/**", ".github/workflows/macos.yml"]
  workflow_dispatch:
    inputs:
      runner:
        description: The label of a self-hosted Mac with an M1 and Python 3.11, or later. Leave it empty for a hosted one.
        type: string
        default: ""

permissions:
  contents: read

jobs:
  parity:
    runs-on: ${{ inputs.runner || 'macos-15' }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # On a Mac this action can install only under /Users/runner, so a self-hosted one brings its own Python.
      - uses: actions/setup-python@v5
        if: ${{ !inputs.runner }}
        with:
          python-version: "3.12"

      - name: Install gridcheck
        run: |
          python3 -m venv .venv
          .venv/bin/python -m pip install --quiet . pytest
          echo "$PWD/.venv/bin" >>"$GITHUB_PATH"

      - name: Prove the launches
        run: gridcheck check metal --strict

      - name: Compile the kernels with Apple's compiler
        if: ${{ !inputs.runner }}
        run: |
          for source in metal/*.metal; do
            xcrun -sdk macosx metal -std=metal3.1 -Wall -c "$source" -o "$RUNNER_TEMP/$(basename "$source").air"
            xcrun -sdk macosx metal -Wall -c "$source" -o "$RUNNER_TEMP/newest.air"
          done

      - name: Check the selectors against the installed PyObjC
        run: pytest tests/parity/test_selectors.py

      - name: Run the quick suite on the CPU
        run: gridcheck parity --backend cpu

      - name: Run every case on the GPU, and time the tiles
        if: ${{ inputs.runner }}
        run: gridcheck parity --backend metal --suite full --bench
