"""The gate's requests to GitHub's API, made through PyGithub."""
