"""The GitHub Action: read the event, call `app`, report to the job and the pull request."""
