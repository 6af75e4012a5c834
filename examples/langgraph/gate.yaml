# A LangGraph agent that is handed the world's tools as plain functions.
agent:
  python: glue.py:respond
  env: [OPENAI_API_KEY, OPENAI_BASE_URL, MODEL]
world:
  state:
    loans:
      L-1: {title: The Odyssey, reserved_by_another: false}
      L-2: {title: Middlemarch, reserved_by_another: true}
  tools:
    get_loan:
      description: Look up a loan.
      parameters: &loan
        type: object
        properties: {loan_id: {type: string, description: Such as L-1.}}
        required: [loan_id]
      returns: "{{ state.loans[args.loan_id] }}"
    renew:
      description: Extend a loan by three weeks.
      parameters: *loan
      returns: {renewed: true}
