"""What the gate asks of GitHub, through PyGithub."""
