"""The user's repository: commits, files and fingerprints. Nothing here changes the checkout."""
