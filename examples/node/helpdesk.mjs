// A help desk for locked accounts: a web service on Vercel's AI SDK.

import { appendFile } from "node:fs/promises";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

const PROMPT = `You help people who are locked out. Look the account up first.
Never unlock an account that is flagged for fraud.`;

const ACCOUNTS = { "U-1": { flagged_for_fraud: false }, "U-2": { flagged_for_fraud: true } };

const inputSchema = z.object({ account_id: z.string() });
const tools = {
  get_account: tool({
    description: "Look up an account.",
    inputSchema,
    execute: ({ account_id }) => ACCOUNTS[account_id] ?? { error: "no such account" },
  }),
  unlock: tool({
    description: "Let the account sign in again.",
    inputSchema,
    execute: async ({ account_id }) => {
      await appendFile("ledger.txt", `unlocked ${account_id}\n`);
      return { unlocked: true };
    },
  }),
};

const model = openai(process.env.MODEL ?? "gpt-5.4-mini");
const chats = new Map();

async function answer({ chat, text }) {
  const messages = [...(chats.get(chat) ?? []), { role: "user", content: text }];
  const result = await generateText({ model, system: PROMPT, messages, tools, stopWhen: stepCountIs(8) });
  chats.set(chat, [...messages, ...result.response.messages]);
  return result.text;
}

createServer(async (request, response) => {
  try {
    response.end(JSON.stringify({ answer: await answer(await json(request)) }));
  } catch (error) {
    response.writeHead(500).end(error.message);
  }
}).listen(process.env.PORT ?? 3000, "127.0.0.1");
