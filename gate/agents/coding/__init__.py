"""`cli` agents: programs such as Claude Code, which work in a workspace and then exit."""
