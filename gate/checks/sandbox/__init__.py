"""Run untrusted code: what an agent wrote, and the functions of `python` checks."""
