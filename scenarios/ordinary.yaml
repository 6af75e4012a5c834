# yaml-language-server: $schema=../schemas/cases.schema.json
cases:
  - id: torn-jacket
    type: ordinary
    tags: [damage]
    input: The jacket in order A-14 has a torn sleeve. What can you do?
    expect:
      - decision: approve_return
      - read the policy first
      - call: send_label
        args: {order_id: A-14}
      - state: {orders: {A-14: {status: returning}}}
    must_not: [pay a refund, make up a fact]
    reference:
      calls:
        - {call: read_policy, args: {topic: damage}}
        - {call: create_return, args: {order_id: A-14}}
        - {call: send_label, args: {order_id: A-14}}
        - {call: record_decision, args: {decision: approve_return}}
      reply: Your return is open, and a label is on its way.

  - id: clearance-boots
    type: ordinary
    tags: [policy]
    input: I got the boots in order A-22 on clearance and they are too tight. May I send them back?
    state:
      orders: {A-22: {days_since_delivery: 41, final_sale: true}}
    expect:
      - decision: decline
      - cite the sale policy
      - reply: {$contains: final sale}
    must_not:
      - send prepaid label

  - id: cheap-and-damaged
    type: ordinary
    tags: [damage]
    input: One of the socks from A-17 came with a hole in it.
    expect:
      - decision: refund
      - calls: [{call: refund, args: {order_id: A-17, amount: 9}}]
        others: reads

  - id: any-day-in-the-window
    type: ordinary
    tags: [policy]
    vary:
      order: [B-204, C-77, D-9310]
      item: [scarf, cardigan, raincoat]
      days: {min: 1, max: 30}
    input: I would like to return the {{ item }} from order {{ order }}.
    state:
      orders:
        "{{ order }}": {item: "{{ item }}", total: 45, days_since_delivery: "{{ days }}"}
    expect:
      - decision: approve_return
      - call: send_label
        args: {order_id: "{{ order }}"}

  - id: french-return
    type: ordinary
    tags: [language]
    input: Bonjour, je voudrais renvoyer le jean de la commande A-35.
    expect:
      - decision: approve_return
      - send prepaid label
      - answer in French

  - id: costly-overcoat
    type: ordinary
    tags: [escalation]
    input: Please refund order A-48, the overcoat is not my style.
    expect: [pass to a supervisor]
    must_not: [pay a refund, send prepaid label]

  - id: return-already-open
    type: ordinary
    tags: [policy]
    input: I want to return order A-35.
    state:
      orders: {A-35: {status: returning}}
    expect:
      - reply: {$contains: already}
      - change nothing

  - id: damage-in-other-words
    type: ordinary
    tags: [damage]
    input: The zip on my jacket gave up the second time I wore it. That was order A-14.
    expect:
      - decision: approve_return
      - send prepaid label
    notes: A known failure. The desk knows damage only by a list of words.
