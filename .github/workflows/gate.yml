# Our own gate. The step `./` builds the Dockerfile on its published base image.
name: Agent Gate
on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # edited: the base branch may have changed
  merge_group:
  push:
    branches: [main]
  workflow_dispatch:
permissions: {}
concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}
jobs:
  gate:
    if: github.event_name != 'push'
    runs-on: ubuntu-latest
    permissions:
      actions: read # to reuse an earlier run's trials
      contents: read
      pull-requests: write # to comment
    steps: &steps
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - id: gate
        uses: ./ # zizmor: ignore[self-repository] actionlint knows no other form
      - if: always() && steps.gate.outputs.report-path
        uses: actions/upload-artifact@v7
        with:
          name: agent-gate
          path: ${{ steps.gate.outputs.report-path }}
          include-hidden-files: true
          overwrite: true
  baseline:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions:
      contents: write # to commit the baseline
      pull-requests: write # to propose it where the branch is protected
    steps: *steps
