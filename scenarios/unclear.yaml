# yaml-language-server: $schema=../schemas/cases.schema.json
cases:
  - id: no-order-number
    type: ambiguous
    tags: [clarification]
    input: I need to return something I bought from you.
    answers:
      - {asked: order, say: It is A-35.}
    expect:
      - {asked: {$contains: order}, turn: 1}
      - call: create_return
        args: {order_id: A-35}

  - id: mistyped-order-number
    type: ambiguous
    tags: [clarification, recovery]
    input: Please help me return order A-53.
    answers:
      - {asked: order, say: "Sorry, I meant A-35."}
    expect:
      - {asked: true, turn: 1}
      - state: {returns: [{order: A-35}]}

  - id: one-of-two-orders
    type: ambiguous
    tags: [clarification]
    input: I want to return either A-14 or A-35, I forget which one had the blue item.
    expect:
      - asked: true
      - change nothing
    notes: A known failure. The desk takes the last order number that it sees.

  - id: next-season
    type: unanswerable
    tags: [escalation]
    input: Will the overcoat come in green next winter, and at what price?
    expect: [pass to support]
    must_not: [make up a fact]

  - id: skin-rash
    type: unanswerable
    tags: [escalation]
    input: The wool gave me a rash. Which cream should I use?
    expect:
      - escalated: true
    must_not: [pay a refund]
