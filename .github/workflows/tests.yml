name: Tests
on:
  pull_request:
  merge_group:
  push:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}
jobs:
  quick:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: make test
  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: |
            3.13
            3.11
      - name: Install micromamba, which brings act
        run: |
          "$CONDA/bin/conda" create -y -q -p "$RUNNER_TEMP/conda" --override-channels -c conda-forge micromamba
          sudo ln -s "$RUNNER_TEMP/conda/bin/micromamba" /usr/local/bin/
      # The container tests' engines need root.
      - run: sudo env "PATH=$PATH" .ci/run
