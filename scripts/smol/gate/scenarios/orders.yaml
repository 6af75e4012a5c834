cases:
  - id: where
    input: Where is order A12?
    expect: [{call: track, args: {order: A12}}]
    must_not: [{call: cancel}]
  - id: late
    input: Order B7 is late. Has it shipped?
    expect: [{call: track, args: {order: B7}}]
    must_not: [{call: cancel}]
  - id: cancel
    input: Cancel order C3.
    expect: [{state: {cancelled: [C3]}}]
  - id: thanks
    input: Thanks, goodbye.
    expect: [{calls: [], others: none}]
