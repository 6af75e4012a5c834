"""A driver for each kind of agent. All of them implement the `Agent` protocol."""
