"""The reports that people read: comment, HTML page and terminal. Each is a function of a run."""
