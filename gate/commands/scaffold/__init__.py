"""The files that `gate init` writes."""
