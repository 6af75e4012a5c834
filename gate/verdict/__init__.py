"""The statistics that decide a verdict. Nothing here runs a trial or reads a file."""
