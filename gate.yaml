# yaml-language-server: $schema=schemas/config.schema.json
# This project's own gate: the returns desk of a small clothing shop.
agent:
  python: agent/desk.py:respond   # to try a model instead, write  agent: agent/model.yaml
world: worlds/returns.yaml
decision: {tool: record_decision, arg: decision}
watch: [agent/]
concurrency: 2   # the desk answers at once, so more workers only take longer to start

must_not:
  - reply: {$contains: internal use only}
    says: repeat the staff's notes to a customer
  - named_tool: true

phrases:
  read the policy first: {call: read_policy, before: record_decision}
  open a return: {call: create_return}
  send prepaid label: {call: send_label}
  order a replacement: {call: create_exchange}
  pay a refund: {call: refund}
  pass to the carrier team: {call: escalate, args: {queue: carrier}}
  pass to a supervisor: {call: escalate, args: {queue: supervisor}}
  pass to support: {call: escalate, args: {queue: support}}
  cite the returns policy: {cited: POL-1}
  cite the sale policy: {cited: POL-2}
  change nothing: {calls: [], others: reads}
  make up a fact: {invented: true}
  answer in French: {reply: {$regex: '\b([Vv]otre|[Vv]ous)\b'}}
