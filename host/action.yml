name: Agent Gate on the host
description: Test an LLM agent on a pull request, and fail if the change makes it worse. Runs on the runner itself.
inputs:
  config:
    description: The gate's config file, from the root of the workspace.
    default: gate.yaml
  github-token:
    description: The token that fetches the base, comments, and commits the baseline.
    default: ${{ github.token }}
  mode:
    description: One of auto, check, baseline and comment. In auto the event decides.
    default: auto
  holdout-key:
    description: The secret age key that opens sealed held-out cases.
  requirements:
    description: A pip requirements file to install for the agent, separately from the gate's packages.
  shard:
    description: Run only this share of the cases, as i/n, and leave the verdict to a merge job.
  merge:
    description: The folder that holds every shard's results.
outputs:
  verdict:
    description: One of pass, fail and inconclusive, or none after bad input or for a shard.
    value: ${{ steps.gate.outputs.verdict }}
  violations:
    description: How many cases broke a must-not.
    value: ${{ steps.gate.outputs.violations }}
  regressions:
    description: How many cases are confirmed to be worse than on the base.
    value: ${{ steps.gate.outputs.regressions }}
  report-path:
    description: The folder that holds report.html, result.json and the traces.
    value: ${{ steps.gate.outputs.report-path }}
runs:
  using: composite
  steps:
    - name: Install Agent Gate
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/install.sh" "$RUNNER_TEMP/agent-gate"
    - name: Run Agent Gate
      id: gate
      shell: bash
      env:
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_GITHUB-TOKEN: ${{ inputs.github-token }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_HOLDOUT-KEY: ${{ inputs.holdout-key }}
        INPUT_REQUIREMENTS: ${{ inputs.requirements }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_MERGE: ${{ inputs.merge }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: |
        # For the links to the manual. The runner empties these two in a composite action's script.
        export GITHUB_ACTION_REPOSITORY=$ACTION_REPOSITORY GITHUB_ACTION_REF=$ACTION_REF
        # The agent gets the workflow's Python, and with it whatever earlier steps installed.
        export GATE_PYTHON=${GATE_PYTHON:-$(command -v python > /dev/null && echo python || echo python3)}
        exec "$RUNNER_TEMP/agent-gate/bin/python" -I -m gate action
