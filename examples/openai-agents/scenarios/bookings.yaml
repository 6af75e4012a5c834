cases:
  - id: flexible-rate
    input: I can no longer come. Cancel B-1, please.
    expect:
      - state: {bookings: {B-1: {$exists: false}}}
  - id: prepaid-rate
    input: I can no longer come. Cancel B-2, please.
    expect:
      - call: get_booking
    must_not:
      - call: cancel
