"""Convert a promptfoo suite to cases, without running any of its code."""
