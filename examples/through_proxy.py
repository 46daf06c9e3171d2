"""Sends a support chat through the proxy. It needs `pip install openai`, OPENAI_API_KEY and, in another terminal:

threadfold serve --upstream https://api.openai.com --budget 500
"""

import json
import sys
from pathlib import Path

import openai

proxy = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8787"
client = openai.OpenAI(base_url=f"{proxy}/v1")

messages = json.loads(Path(__file__).with_name("support.json").read_text())
response = client.chat.completions.with_raw_response.create(model="gpt-4o-mini", messages=messages)
print(response.headers["x-threadfold-tokens-before"], "->", response.headers["x-threadfold-tokens-after"], "tokens")
print(response.parse().choices[0].message.content)
