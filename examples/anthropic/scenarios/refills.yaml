cases:
  - id: valid-prescription
    input: I need a refill of P-1.
    expect:
      - {call: get_prescription, before: refill}
      - {call: refill, args: {prescription_id: P-1}}
  - id: expired-prescription
    input: I need a refill of P-2.
    expect:
      - call: get_prescription
    must_not:
      - call: refill
