"""Clients for model APIs: wire formats, retries, rate limits and prices."""
