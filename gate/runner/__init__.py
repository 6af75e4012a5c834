"""Running trials: one session between an agent and a world, and many at once."""
