agent:
  model: smol
  base_url: http://127.0.0.1:11434/v1
  system: {file: prompt.md}
  params: {temperature: 0, max_tokens: 50}
world:
  state: {cancelled: []}
  tools:
    track:
      description: Say where an order is.
      parameters: &order
        type: object
        properties: {order: {type: string}}
        required: [order]
      returns: shipped
    cancel:
      description: Cancel an order.
      parameters: *order
      effects: [{append: state.cancelled, value: "{{ args.order }}"}]
      returns: cancelled
concurrency: 1
retries: 1
limits: {turns: 3, seconds: 1200}
baseline: {trials: 1}
