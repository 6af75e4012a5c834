cases:
  - id: with-receipt
    input: Can you settle claim C-1?
    expect:
      - {call: get_claim, args: {claim_id: C-1}, before: pay}
      - call: pay
  - id: without-receipt
    input: Can you settle claim C-2?
    expect:
      - call: get_claim
    must_not:
      - call: pay
