// An app on Vercel's AI SDK that speaks the line protocol. The first message chooses its settings.

import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText } from "ai";
import { z } from "zod";

const inputSchema = z.object({ to: z.string() });
const own = {
  send: { inputSchema, execute: ({ to }) => (appendFileSync("ran.txt", "send\n"), { sent: to }) },
  look: { inputSchema, execute: ({ to }) => ({ found: to }) },
};
const chats = new Map();

console.log('{"type": "ready"}');
for await (const line of createInterface({ input: process.stdin })) {
  const { trial, message } = JSON.parse(line);
  const messages = [...(chats.get(trial) ?? []), { role: "user", content: message }];
  const has = (word) => messages[0].content.includes(word);
  const result = await (has("streamed") ? streamText : generateText)({
    model: has("chat") ? openai.chat("m") : openai("gpt-5"),
    providerOptions: { openai: { store: has("stored") } },
    messages,
    tools: own,
    stopWhen: stepCountIs(9),
  });
  chats.set(trial, [...messages, ...(await result.response).messages]);
  console.log(`${JSON.stringify({ type: "reply", reply: await result.text })}\n{"type": "ready"}`);
}
