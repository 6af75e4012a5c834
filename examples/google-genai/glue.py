from depot import new_chat

chats = {}


def respond(message: str, trial: str) -> str:
    return chats.setdefault(trial, new_chat()).send_message(message).text
