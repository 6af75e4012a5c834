agent:
  python: glue.py:respond
  proxy: gemini
  env: [MODEL]
world:
  tools:
    # The world answers this tool, so the one in depot.py never runs.
    redirect: {returns: {redirected: true}, writes: true}
