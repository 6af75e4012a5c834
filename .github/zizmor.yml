rules:
  unpinned-uses:
    config:
      policies:
        # GitHub's own actions and ours are followed by major version. Any other needs a commit.
        actions/*: ref-pin
        __OWNER__/*: ref-pin
        "*": hash-pin
