"""Simulated systems for agents to act on, fresh for every trial."""
