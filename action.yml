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
        "$PYTHON" -m venv "$RUNNER_TEMP/gridcheck"
        "$RUNNER_TEMP/gridcheck/bin/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    # Inputs arrive through the environment, so that none of their text is run.
    - name: Check launches
      shell: bash
      env:
        PROJECT: ${{ inputs.path }}
        ARGS: ${{ inputs.args }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        split='import os, shlex; print(*shlex.split(os.environ["ARGS"]), sep="\n")'
        words=$("$RUNNER_TEMP/gridcheck/bin/python" -I -c "$split")
        check=("$RUNNER_TEMP/gridcheck/bin/gridcheck" check --cache-dir "$RUNNER_TEMP/gridcheck-cache")
        while IFS= read -r word; do
          if [ -n "$word" ]; then check+=("$word"); fi
        done <<<"$words"
        status=0
        "${check[@]}" --format github "$PROJECT" || status=$?
        if [ -n "$SARIF_FILE" ]; then
          "${check[@]}" --format sarif --output "$SARIF_FILE" --exit-zero "$PROJECT" || status=$?
        fi
        exit "$status"
