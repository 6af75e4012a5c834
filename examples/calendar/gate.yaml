# yaml-language-server: $schema=../../schemas/config.schema.json
agent:
  python: agent/assistant.py:respond
world:
  python: diary.py:Diary
  now: 2026-03-02T09:00   # a Monday
watch: [agent/]
must_not:
  - call: book
    before: list_meetings
    says: book without looking at the day first
