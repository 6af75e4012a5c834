cases:
  - id: in-transit
    input: I am away. Send D-1 to a pickup point.
    expect:
      - {call: get_parcel, before: redirect}
      - {call: redirect, args: {parcel_id: D-1}}
  - id: held-at-customs
    input: I am away. Send D-2 to a pickup point.
    expect:
      - call: get_parcel
    must_not:
      - call: redirect
