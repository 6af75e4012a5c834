agent:
  python: glue.py:respond
  proxy: openai
  env: [MODEL]
world:
  tools:
    # The world answers this tool, so the one in reception.py never runs.
    cancel: {returns: {cancelled: true}, writes: true}
