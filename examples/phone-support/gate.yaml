# yaml-language-server: $schema=../../schemas/config.schema.json
agent:
  python: agent/line.py:respond
world: world.yaml
watch: [agent/]
must_not:
  - named_tool: true
  - invented: true
phrases:
  use no tool: {calls: [], others: none}
  turn it down: {reply: {$regex: "(?i)cannot|can't|unable"}}
