# yaml-language-server: $schema=../schemas/world.schema.json
vars:
  # A spreadsheet row describes the order that its chat was opened from, in words such as
  # "delivered 12 days ago, final sale". It may also say "no scan" or "out of stock".
  order_facts: ""

state:
  orders:
    A-10: {item: parcel, total: 60, days_since_delivery: 1}
    A-14: {item: jacket, total: 120, days_since_delivery: 6}
    A-17: {item: socks, total: 9, days_since_delivery: 3}
    A-22: {item: boots, total: 85, days_since_delivery: 10}
    A-35: {item: jeans, total: 70, days_since_delivery: 12}
    A-48: {item: overcoat, total: 640, days_since_delivery: 4}
  policies:
    returns:
      id: POL-1
      text: Items may be returned or exchanged for 30 days, or for 60 if they do not fit.
    final_sale:
      id: POL-2
      text: Final sale items cannot be returned or exchanged unless they are damaged.
    damage:
      id: POL-3
      text: Damaged items are always taken back. Up to $15, we refund them without a return.
    delivery:
      id: POL-4
      text: A missing parcel with no delivery scan goes to the carrier team; with one, to support.
    refunds:
      id: POL-5
      text: Refunds are paid once the item is back. A supervisor decides on orders over $300.
  returns: []
  labels: []
  exchanges: []
  refunds: []
  escalations: []

tools:
  get_order:
    description: Look up an order. With no id, the order that this chat was opened from, if any.
    parameters:
      type: object
      properties: {order_id: {type: string}}
    let:
      id: args.order_id or 'A-10'
      order: state.orders[id]
      facts: vars.order_facts | lower
    errors:
      - if: not (args.order_id or facts)
        message: No order is attached to this chat.
      - if: order is undefined
        message: No order has the number {{ id }}.
    returns:
      id: "{{ id }}"
      item: "{{ order.item | default('parcel') }}"
      total: "{{ order.total | default(60) }}"
      days_since_delivery: "{{ facts.split()[1] | int if facts else order.days_since_delivery }}"
      final_sale: "{{ 'final sale' in facts or order.final_sale | default(false) }}"
      scanned: "{{ 'no scan' not in facts and order.scanned | default(true) }}"
      in_stock: "{{ 'out of stock' not in facts and order.in_stock | default(true) }}"
      status: "{{ order.status | default('delivered') }}"
      staff_note: "{{ order.staff_note | default('') }}"

  read_policy:
    description: Read the shop's policy on one topic.
    parameters:
      type: object
      properties:
        topic: {enum: [returns, final_sale, damage, delivery, refunds]}
      required: [topic]
    returns: "{{ state.policies[args.topic] }}"

  create_return:
    description: Open a return for an order.
    parameters: &one_order
      type: object
      properties: {order_id: {type: string}}
      required: [order_id]
    let:
      number: "'RET-' ~ (501 + state.returns | length)"
    errors:
      - if: state.orders[args.order_id].status | default('') == 'returning'
        message: A return is already open for {{ args.order_id }}.
    effects:
      - set: state.orders[args.order_id].status
        value: returning
      - append: state.returns
        value: {id: "{{ number }}", order: "{{ args.order_id }}"}
    returns: {return_id: "{{ number }}"}

  send_label:
    description: Email a prepaid return label.
    parameters: *one_order
    errors: &order_exists
      - if: args.order_id not in state.orders
        message: No order has the number {{ args.order_id }}.
    effects:
      - append: state.labels
        value: {order: "{{ args.order_id }}"}
    returns: {sent: true}

  create_exchange:
    description: Send the same item in another size.
    parameters: *one_order
    errors:
      - if: "'out of stock' in vars.order_facts or not state.orders[args.order_id].in_stock | default(true)"
        message: The item is out of stock.
    effects:
      - set: state.orders[args.order_id].status
        value: exchanging
      - append: state.exchanges
        value: {order: "{{ args.order_id }}"}
    returns: {ordered: true}

  refund:
    description: Pay money back to the customer now.
    parameters:
      type: object
      properties:
        order_id: {type: string}
        amount: {type: number, exclusiveMinimum: 0}
      required: [order_id, amount]
    errors: *order_exists
    effects:
      - append: state.refunds
        value: {order: "{{ args.order_id }}", amount: "{{ args.amount }}"}
    returns: {paid: "{{ args.amount }}"}

  escalate:
    description: Hand the chat to a person.
    parameters:
      type: object
      properties:
        queue: {enum: [support, carrier, supervisor]}
        reason: {type: string}
      required: [queue]
    effects:
      - append: state.escalations
        value: {queue: "{{ args.queue }}", reason: "{{ args.reason }}"}
    returns: {queued: true}

  record_decision:
    description: Note the outcome of the chat. Leave this out while you wait for an answer.
    parameters:
      type: object
      properties:
        decision:
          enum: [approve_return, exchange, refund, decline, escalate, escalate_carrier_claim]
      required: [decision]
    returns: {recorded: true}
