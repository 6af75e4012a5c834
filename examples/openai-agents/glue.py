from reception import answer


async def respond(message: str, trial: str) -> str:
    return await answer(guest=trial, text=message)
