"""Agent Gate stops a pull request from making an LLM agent worse."""

__version__ = "1.1.0"
