"""The command line: parse input, call `app`, print."""
