"""Running code that is not ours: what an agent wrote, and the functions of Python checks."""
