agent:
  python: pharmacy.py:serve
  proxy: anthropic
  env: [MODEL]
world:
  tools:
    # The world answers this tool, so the one in pharmacy.py never runs.
    refill: {returns: {ordered: true}, writes: true}
