"""A model that stores its answers, as OpenAI's Responses API and Anthropic's threads do."""

import itertools
from dataclasses import replace

from tests.support.provider import Fail, Raw, Say, Stream, body_of
from tests.support.streams import stream_of


def storing(respond):
    """Wrap `respond`, so that it is given each request with all that the request refers to."""
    stored, numbers = {}, itertools.count()

    def respond_to_whole(asked):
        if asked.api not in ("openai-responses", "anthropic"):
            return respond(asked)
        key, body = "messages" if asked.api == "anthropic" else "input", asked.body
        items = [stored[i["id"]] if i.get("type") == "item_reference" else i for i in asked.items]
        if previous := body.get("thread", {}).get("previous_message_id"):
            if previous not in stored or {"system", "tools"} & set(body):
                return Fail(400, "an answer is continued once, with no system and no tools")
            earlier = stored.pop(previous)
            body, items = earlier | body, earlier[key] + items
        elif previous := body.get("previous_response_id"):
            items = stored[previous][key] + items
        asked = replace(asked, body=body | {key: items})
        say = respond(asked)
        if not isinstance(say, str | Say):
            return say
        answer = body_of(Say(say) if isinstance(say, str) else say, asked)
        for each in (answer, *answer.get("output", [])):
            each["id"] += f"_{next(numbers)}"
            stored[each["id"]] = each
        said = answer.get("output") or [{"role": "assistant", "content": answer["content"]}]
        stored[answer["id"]] = asked.body | {key: items + said}
        return Stream(stream_of(answer, asked)) if asked.streamed else Raw(answer)

    return respond_to_whole
