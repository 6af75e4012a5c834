agent:
  python: expenses.py:settle
  proxy: openai
  env: [MODEL]
world:
  tools:
    # The world answers this tool, so the one in expenses.py never runs.
    pay: {returns: {paid: true}, writes: true}
