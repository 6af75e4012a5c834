# A Pydantic AI agent with one tool of its own, whose calls the gate reads from OpenTelemetry spans.
agent:
  python: glue.py:respond
  env: [OPENAI_API_KEY, OPENAI_BASE_URL, MODEL]
  own_tools: [get_claim]
world:
  tools:
    pay:
      description: Pay an expense claim.
      parameters:
        type: object
        properties: {claim_id: {type: string}, note: {type: string}}
        required: [claim_id]
      returns: {paid: true}
