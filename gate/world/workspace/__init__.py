"""The workspace: a fresh git repository for each trial, and what the agent leaves in it."""
