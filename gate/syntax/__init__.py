"""The small languages of the files that users write: YAML, matchers, paths, templates."""
