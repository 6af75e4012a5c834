# The same desk, played by a model on a local Ollama. Paths start at the folder of gate.yaml.
model: qwen3:8b
base_url: http://127.0.0.1:11434/v1
system: {file: agent/prompt.md}
