"""What each command does, one module a command. The CLI and the action both call these."""
