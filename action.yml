name: gridcheck
description: Proves that Metal kernel launches cover their output, or annotates the line with an input that breaks them
branding:
  icon: grid
  color: green

inputs:
  path:
    description: The project folder
    default: .
  args:
    description: More flags for `gridcheck check`, quoted as in a shell, such as `--baseline gridcheck-baseline.json`
    default: ""
  since:
    description: Report only what is worse than at this commit. Set it to "" to report everything on a pull request too
    default: ${{ github.event.pull_request.base.sha }}
  sarif-file:
    description: Also write the report to this file as SARIF
    default: ""
  python-version:
    description: The Python to install gridcheck with, 3.11 or later
    default: "3.12"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - name: Install gridcheck
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # setup-python would have exported this for the whole job, and without it Python may not find its library.
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m venv "$RUNNER_TEMP/gridcheck"
        "$RUNNER_TEMP/gridcheck/bin/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    # Restored and saved apart, because actions/cache alone saves nothing from a job that fails.
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/gridcheck-cache
        key: gridcheck-${{ runner.os }}-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}-${{ github.action }}
        restore-keys: gridcheck-${{ runner.os }}-${{ github.job }}-

    # Inputs arrive through the environment, so that none of their text is run.
    - name: Check launches
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PROJECT: ${{ inputs.path }}
        SINCE: ${{ inputs.since }}
        ARGS: ${{ inputs.args }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        split='import os, shlex; print(*shlex.split(os.environ["ARGS"]), sep="\n")'
        words=$("$RUNNER_TEMP/gridcheck/bin/python" -I -c "$split")
        check=("$RUNNER_TEMP/gridcheck/bin/gridcheck" check --cache-dir "$RUNNER_TEMP/gridcheck-cache")
        while IFS= read -r word; do
          if [ -n "$word" ]; then check+=("$word"); fi
        done <<<"$words"
        compared=("${check[@]}")
        if [ -n "$SINCE" ]; then
          # A checkout is shallow by default. If the commit cannot be had, everything is reported.
          if git -C "$PROJECT" cat-file -e --end-of-options "$SINCE^{commit}" 2>/dev/null ||
            git -C "$PROJECT" fetch --quiet --no-tags --depth=1 --end-of-options origin "$SINCE"; then
            compared+=("--since=$SINCE")
          else
            echo "::notice title=gridcheck::The commit to compare with cannot be fetched, so all findings are reported."
          fi
        fi
        status=0
        "${compared[@]}" --format github "$PROJECT" || status=$?
        # Code scanning closes each alert that a report leaves out, so this one is whole.
        if [ -n "$SARIF_FILE" ]; then
          "${check[@]}" --format sarif --output "$SARIF_FILE" --exit-zero "$PROJECT" || status=$?
        fi
        exit "$status"

    - if: ${{ !cancelled() && steps.cache.outcome == 'success' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/gridcheck-cache
        key: ${{ steps.cache.outputs.cache-primary-key }}
