"""Convert promptfoo suites and recorded traces to cases."""
