"""The GitHub Action: read the event, run a command, report to the job and the pull request."""
