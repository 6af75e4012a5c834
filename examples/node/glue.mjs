import { createInterface } from "node:readline";
import { answer } from "./helpdesk.mjs";

console.log('{"type": "ready", "server": true}');
for await (const line of createInterface({ input: process.stdin })) {
  const { message, history, tools, server } = JSON.parse(line);
  const run = (name, body) => fetch(`${server.tools}/${name}`, { method: "POST", body }).then((r) => r.text());
  const last = await answer([...history, { role: "user", content: message }], tools, run).then(
    (reply) => ({ type: "reply", reply }), (e) => ({ type: "error", error: e.message, cause: e.cause }));
  console.log(`${JSON.stringify(last)}\n{"type": "ready", "server": true}`);
}
