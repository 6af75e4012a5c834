cases:
  - id: flexible-rate
    input: I can no longer come. Cancel B-1, please.
    expect:
      - {call: get_booking, before: cancel}
      - {call: cancel, args: {booking_id: B-1}}
  - id: prepaid-rate
    input: I can no longer come. Cancel B-2, please.
    expect:
      - call: get_booking
    must_not:
      - call: cancel
