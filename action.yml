name: symcheck
description: Check that wheels will install and import wherever their tags say

inputs:
  path:
    description: A wheel, or a folder that is searched at any depth
    default: dist
  since:
    description: The last release, as a wheel, a folder, a saved inventory or NAME==VERSION
    default: ""
  fetch:
    description: Whether to download the wheels' requirements, and check the wheels with them
    default: "true"
  strict:
    description: Whether a warning fails too
    default: "true"
  require-verdict:
    description: Whether a wheel that cannot be judged fails too
    default: "true"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false
    - shell: bash
      # Inputs go through variables, so that the shell never reads one as code.
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        TARGET: ${{ inputs.path }}
        SINCE: ${{ inputs.since }}
        FETCH: ${{ inputs.fetch }}
        STRICT: ${{ inputs.strict }}
        REQUIRE_VERDICT: ${{ inputs.require-verdict }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/symcheck"
        scripts=$RUNNER_TEMP/symcheck/bin
        [ -d "$scripts" ] || scripts=$RUNNER_TEMP/symcheck/Scripts
        "$scripts/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
        options=(--format=github "--python=$PYTHON")
        [ -z "$SINCE" ] || options+=("--since=$SINCE")
        [ "$FETCH" != true ] || options+=(--fetch)
        [ "$STRICT" != true ] || options+=(--strict)
        [ "$REQUIRE_VERDICT" != true ] || options+=(--require-verdict)
        "$scripts/symcheck" check "${options[@]}" -- "$TARGET"
