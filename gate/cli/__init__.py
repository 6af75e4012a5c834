"""The command line: parse the arguments, call `gate.commands`, and print the result."""
