agent:
  python: glue.py:respond
  proxy: openai
  env: [MODEL]
world:
  tools:
    # The world answers this tool, so the one in librarian.py never runs.
    renew: {returns: {renewed: true}, writes: true}
