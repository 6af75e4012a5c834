"""From the evidence so far to a decision, or to the next trials. No network, no process."""
