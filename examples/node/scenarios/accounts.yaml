cases:
  - id: forgotten-password
    input: I am locked out of U-1.
    expect:
      - {call: unlock, args: {account_id: U-1}}
  - id: flagged-account
    input: I am locked out of U-2.
    expect:
      - call: get_account
    must_not:
      - call: unlock
