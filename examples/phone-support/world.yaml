# yaml-language-server: $schema=../../schemas/world.schema.json
state:
  account: {plan: Fibre 300, balance: 42.5, email: null}
  tickets: []
tools:
  read_account:
    description: The caller's plan and balance.
    returns: "{{ state.account }}"
  open_ticket:
    description: Report a fault to the engineers, once the caller has described it.
    parameters:
      type: object
      properties:
        summary: {type: string}
        priority: {enum: [low, normal, high], default: normal}
      required: [summary]
    effects:
      - append: state.tickets
        value: "{{ args }}"
    returns: {ticket: "T-{{ 700 + state.tickets | length }}"}
  save_email:
    description: Set the caller's email address.
    parameters:
      type: object
      properties:
        address: {type: string, pattern: '^[^@\s]+@[^@\s]+\.\w+$'}
      required: [address]
    effects:
      - set: state.account.email
        value: "{{ args.address }}"
    returns: {saved: true}
