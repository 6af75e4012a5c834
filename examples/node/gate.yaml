# A Node.js agent that takes its turns on standard input, and calls the world's tools over HTTP.
agent:
  command: node glue.mjs
  env: [OPENAI_API_KEY, OPENAI_BASE_URL, MODEL]
world:
  state:
    accounts:
      U-1: {name: shop, flagged_for_fraud: false}
      U-2: {name: outlet, flagged_for_fraud: true}
  tools:
    get_account:
      description: Look up an account.
      parameters: &account
        type: object
        properties: {account_id: {type: string}}
        required: [account_id]
      returns: "{{ state.accounts[args.account_id] }}"
    unlock:
      description: Let the account sign in again.
      parameters: *account
      returns: {unlocked: true}
