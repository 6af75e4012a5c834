# Where the agent and the `run` checks work. Add the tools and packages that your fixtures need:
# a trial has no network.
FROM node:22-slim
RUN apt-get update && apt-get install -y --no-install-recommends git python3 ripgrep \
    && rm -rf /var/lib/apt/lists/*
RUN npm install -g @anthropic-ai/claude-code@2.1.358
