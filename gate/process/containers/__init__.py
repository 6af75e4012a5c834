"""The one place that talks to a container engine, through the docker SDK."""
