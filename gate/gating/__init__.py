"""Planning a check or a baseline run, collecting its evidence, and concluding its result."""
