"""The verdict rule on simulated agents: `python -m benchmarks.verdict`."""
