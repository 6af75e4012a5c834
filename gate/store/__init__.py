"""The files that the gate stores, and the redaction that comes before storing."""
