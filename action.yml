name: Agent Gate
description: Test an LLM agent on a pull request, and fail if the change makes it worse. Runs in a container.
branding:
  icon: shield
  color: green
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
  violations:
    description: How many cases broke a must-not.
  regressions:
    description: How many cases are confirmed to be worse than on the base.
  report-path:
    description: The folder that holds report.html, result.json and the traces.
runs:
  using: docker
  image: Dockerfile
