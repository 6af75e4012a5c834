// A help desk for locked accounts: a tool loop over chat completions, with no dependencies.

const PROMPT = `You help people who are locked out. Look the account up first.
Never unlock an account that is flagged for fraud.`;

const {
  OPENAI_API_KEY,
  OPENAI_BASE_URL = "https://api.openai.com/v1",
  MODEL = "gpt-4.1-mini",
} = process.env;

const outage = (reason) => new Error(reason, { cause: "provider" });

async function complete(messages, tools) {
  const response = await fetch(`${OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${OPENAI_API_KEY}`, "content-type": "application/json" },
    body: JSON.stringify({ model: MODEL, messages, tools }),
  }).catch(() => {
    throw outage("the provider could not be reached");
  });
  if (response.status === 400) throw new Error(await response.text());
  if (!response.ok) throw outage(`the provider answered ${response.status}`);
  return (await response.json()).choices[0].message;
}

export async function answer(conversation, specs, runTool) {
  const messages = [{ role: "system", content: PROMPT }, ...conversation];
  const tools = specs.map((spec) => ({ type: "function", function: spec }));
  for (;;) {
    const said = await complete(messages, tools);
    if (!said.tool_calls?.length) return said.content;
    messages.push(said);
    for (const { id, function: call } of said.tool_calls) {
      const content = await runTool(call.name, call.arguments);
      messages.push({ role: "tool", tool_call_id: id, content });
    }
  }
}
