"""The kinds of agent, each behind the `Agent` protocol."""
