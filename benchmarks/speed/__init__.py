"""The gate's own time beside its peers, as whole processes against one loopback mock."""
