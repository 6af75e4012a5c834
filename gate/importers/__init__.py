"""Turning what a team already has, promptfoo suites and traces, into cases."""
