# An agent of the OpenAI Agents SDK that reaches the world through MCP.
agent:
  python: glue.py:respond
  env: [OPENAI_API_KEY, OPENAI_BASE_URL, MODEL]
world:
  state:
    bookings:
      B-1: {room: 12, prepaid: false}
      B-2: {room: 31, prepaid: true}
  tools:
    get_booking:
      description: Look up a hotel booking.
      parameters: &booking
        type: object
        properties: {booking_id: {type: string}}
        required: [booking_id]
      returns: "{{ state.bookings[args.booking_id] }}"
    cancel:
      description: Cancel a booking at no charge.
      parameters: *booking
      effects: [{remove: "state.bookings[args.booking_id]"}]
      returns: {cancelled: true}
