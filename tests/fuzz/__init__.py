"""Coverage-guided fuzzing of our parsers: `make fuzz`."""
