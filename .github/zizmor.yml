rules:
  unpinned-uses:
    config:
      policies:
        # GitHub's own actions and ours are followed by major version. Any other needs a commit.
        actions/*: ref-pin
        __OWNER__/*: ref-pin
        "*": hash-pin
  adhoc-packages:
    # These install the package manager itself, which no lock file lists.
    ignore: [sample-init-pnpm.yml, sample-init-both.yml]
