"""Reading a gate's folder into records, and finding every problem in it."""
