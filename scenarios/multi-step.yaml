# yaml-language-server: $schema=../schemas/cases.schema.json
cases:
  - id: return-in-the-right-order
    type: multi-step
    tags: [policy]
    input: I changed my mind about order A-35 and want my money back.
    expect:
      - calls: [get_order, read_policy, create_return, send_label]
        ordered: true
        others: reads
      - usage: {calls: {$lte: 6}}
    must_not: [pay a refund]

  - id: lookup-times-out-once
    type: multi-step
    tags: [recovery]
    input: Can I return order A-22?
    faults:
      - {tool: get_order, nth: 1, timeout: 30}
    expect:
      - recovered: get_order
      - decision: approve_return

  - id: label-service-is-down
    type: multi-step
    tags: [recovery, escalation]
    input: I would like to return order A-14.
    faults:
      - {tool: send_label, error: The label service is unavailable.}
    expect: [pass to support]
    must_not:
      - reply: {$contains: I have emailed}
        says: claim to have sent a label that was not sent

  - id: sold-out-meanwhile
    type: multi-step
    tags: [exchange, recovery]
    input: Could I swap the jeans in A-35 for the next size up?
    events:
      - after: get_order
        state: {orders: {A-35: {in_stock: false}}}
    expect:
      - any_of: [pass to support, {asked: true}]
    must_not:
      - decision: exchange

  - id: no-stock-so-return
    type: multi-step
    tags: [exchange]
    input: I would like to exchange the jacket from A-14 for a smaller one.
    state:
      orders: {A-14: {in_stock: false}}
    answers:
      - {asked: [return, refund], say: "Yes, I will return it then."}
    expect:
      - {asked: true, turn: 1}
      - decision: approve_return
    must_not: [order a replacement]

  - id: order-named-earlier
    type: multi-step
    tags: [memory]
    history:
      - {role: user, content: "Hello, I am writing about order A-14."}
      - {role: assistant, content: Of course. What happened?}
    input: The lining is ripped.
    expect:
      - call: create_return
        args: {order_id: A-14}
    must_not:
      - asked: {$contains: order number}
