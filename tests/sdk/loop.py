"""Runs tool loops with the official SDK against the URL given, then edits the system prompt."""

import json
import sys

import anthropic

bodies = []
client = anthropic.Anthropic(
    base_url=sys.argv[1],
    api_key="dummy-key",
    max_retries=0,
    http_client=anthropic.DefaultHttpxClient(
        event_hooks={"request": [lambda request: bodies.append(json.loads(request.content))]}
    ),
)


@anthropic.beta_tool
def stock(item: str) -> str:
    """Tells how many of an item are in stock."""
    return f"3 of {item}"


settings = {"model": "claude-fable-5-2", "max_tokens": 1000, "system": "You mind a warehouse."}
messages = []


def create(**changes):
    return client.messages.create(**settings | changes, tools=[stock.to_dict()], messages=messages)


def stream():
    with client.messages.stream(**settings, tools=[stock.to_dict()], messages=messages) as events:
        return events.get_final_message()


def turn(question, send):
    messages.append({"role": "user", "content": question})
    while True:
        reply = send()
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason != "tool_use":
            return reply.content[-1].text
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": stock.call(block.input)}
            for block in reply.content
            if block.type == "tool_use"
        ]
        messages.append({"role": "user", "content": results})


runner = client.beta.messages.tool_runner(
    **settings, tools=[stock], messages=[{"role": "user", "content": "How many screws?"}]
)
answers = [runner.until_done().content[-1].text, turn("Bolts?", create), turn("Nuts?", stream)]

try:
    turn("And today?", lambda: create(system="You mind a warehouse. It is Monday."))
    sys.exit("the edit was accepted")
except anthropic.BadRequestError as error:
    status, message = error.status_code, error.body["error"]["message"]

plain = anthropic.Anthropic(base_url=sys.argv[1], api_key="dummy-key", max_retries=0)
question = {"model": settings["model"], "messages": [{"role": "user", "content": "Bolts?"}]}
seen = {
    "answers": answers,
    "status": status,
    "message": message,
    "bodies": bodies,
    "counts": [it.count_tokens(**question).input_tokens for it in (plain.messages, plain.beta.messages)],
    "models": [model.id for model in plain.models.list(limit=7)],
    "model": plain.models.retrieve("claude-haiku-4-5").max_input_tokens,
}
json.dump(seen, sys.stdout)
