# yaml-language-server: $schema=../../schemas/config.schema.json
agent:
  model: qwen2.5-coder:7b
  base_url: http://127.0.0.1:11434/v1
  system: {file: prompt.md}
  params: {temperature: 0.2}
concurrency: 2
