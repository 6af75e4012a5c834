"""Talking to models: wire formats, retries, rate limits and prices."""
