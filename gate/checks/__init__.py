"""Validate, evaluate and describe checks, and score a trial by them. Start at `kind.py`."""
