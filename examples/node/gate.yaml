agent:
  start: node helpdesk.mjs
  http:
    url: http://127.0.0.1:{port}/
    body: {chat: "{{ trial }}", text: "{{ message }}"}
    reply: $.answer
  proxy: openai
  env: [MODEL]
world:
  tools:
    # The world answers this tool, so the one in helpdesk.mjs never runs.
    unlock: {returns: {unlocked: true}, writes: true}
