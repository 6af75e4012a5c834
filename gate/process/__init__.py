"""Child processes for code that is not ours: clean environments, deadlines, no orphans."""
