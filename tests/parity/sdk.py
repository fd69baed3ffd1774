"""Makes a message, a count and perhaps an upload with the official SDK.

The job comes as JSON on standard input, with explicit credentials and a loopback base URL.
What the SDK read from the answers goes to standard output.
"""

import json
import sys

import anthropic

job = json.load(sys.stdin)
options = job["options"]
assert options["base_url"].startswith("http://127.0.0.1:")
if token := options.pop("entra_token", None):
    options["azure_ad_token_provider"] = lambda: token
client = getattr(anthropic, job["client"])(max_retries=0, **options)

events = client.messages.create(**job["message"])
deltas = [event.delta for event in events if event.type == "content_block_delta"]
read = {
    "text": "".join(delta.text for delta in deltas if delta.type == "text_delta"),
    "count": client.messages.count_tokens(**job["count"]).input_tokens,
    "file": job["file"] and client.files.upload(file=tuple(job["file"])).id,
}
json.dump(read, sys.stdout)
