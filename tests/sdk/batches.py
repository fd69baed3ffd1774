"""Uses every call on batches of the official SDK against the URL given, and then exceeds a rate limit."""

import json
import sys

import anthropic

client = anthropic.Anthropic(base_url=sys.argv[1], api_key="dummy-key", max_retries=0)
batches = client.messages.batches


def params(text, **more):
    return {"model": "claude-opus-5-5", "max_tokens": 100, "messages": [{"role": "user", "content": text}]} | more


def outcome(result):
    if result.type == "succeeded":
        return f"{result.message.content[-1].text} {result.message.usage.service_tier}"
    return result.error.error.type if result.type == "errored" else result.type


def valid(model):
    """The SDK builds its models without checking them."""
    return type(model).model_validate(model.to_dict(mode="json"))


items = {"a": params("One."), "bad": params("Two.", stream=True), "c": params("Three.")}
created = valid(batches.create(requests=[{"custom_id": id, "params": it} for id, it in items.items()]))
ended = valid(batches.retrieve(created.id))
results = {it.custom_id: outcome(valid(it).result) for it in batches.results(created.id)}
others = [batches.create(requests=[{"custom_id": "a", "params": params("Hi.")}]).id for _ in range(4)]
listed = [valid(it).id for it in batches.list(limit=2)]
deleted = valid(batches.delete(created.id))

answered = client.messages.with_raw_response.create(**params("Hi."))
try:
    client.messages.create(**params("Hi."))
    sys.exit("the limit was not enforced")
except anthropic.RateLimitError as error:
    refused = error.response.headers

seen = {
    "statuses": [created.processing_status, ended.processing_status, valid(batches.cancel(others[0])).processing_status],
    "counts": [created.request_counts.processing, ended.request_counts.succeeded, ended.request_counts.errored],
    "hours": (ended.expires_at - ended.created_at).total_seconds() / 3600,
    "results": results,
    "newest_first": listed == others[::-1] + [created.id],
    "deleted": deleted.id == created.id,
    "remaining": answered.headers["anthropic-ratelimit-requests-remaining"],
    "must_wait": 0 < int(refused["retry-after"]) <= 60,
}
json.dump(seen, sys.stdout)
