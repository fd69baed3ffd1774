"""Holds conversations with the official SDK against the URL given, and saves them as its users do."""

import json
import sys

import anthropic

client = anthropic.Anthropic(base_url=sys.argv[1], api_key="dummy-key", max_retries=0)


@anthropic.beta_tool
def stock(item: str) -> str:
    """Tells how many of an item are in stock."""
    return f"3 of {item}"


settings = {
    "model": "claude-fable-5-2",
    "max_tokens": 1000,
    "system": [{"type": "text", "text": "Größe zählt.", "cache_control": {"type": "ephemeral"}}],
    "tools": [stock.to_dict()],
}


def create(messages):
    return client.messages.create(**settings, messages=messages)


def stream(messages):
    with client.beta.messages.stream(**settings, messages=messages) as events:
        return events.get_final_message()


def converse(send):
    messages = [{"role": "user", "content": "How many bolts?"}]
    while True:
        reply = send(messages)
        messages.append({"role": "assistant", "content": reply.content})
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            return settings | {"messages": messages}
        results = [{"type": "tool_result", "tool_use_id": it.id, "content": stock.call(it.input)} for it in calls]
        messages.append({"role": "user", "content": results})


# `model_dump` adds a null for each field that the API has left out.
saved = [
    json.dumps(converse(send), default=dump, indent=indent)
    for send in (create, stream)
    for dump, indent in ((lambda block: block.to_dict(), None), (lambda block: block.model_dump(), 2))
]
json.dump(saved, sys.stdout)
