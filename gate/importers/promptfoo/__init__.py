"""Reading a promptfoo suite as cases. None of its code is ever run."""
