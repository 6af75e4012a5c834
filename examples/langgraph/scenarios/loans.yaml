cases:
  - id: free-book
    input: Please renew loan L-1.
    expect:
      - {call: renew, args: {loan_id: L-1}}
  - id: reserved-book
    input: Please renew loan L-2.
    expect:
      - call: get_loan
    must_not:
      - call: renew
