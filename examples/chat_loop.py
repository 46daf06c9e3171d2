"""Goes on with a support chat through the OpenAI SDK. It needs `pip install openai` and OPENAI_API_KEY."""

import json
from pathlib import Path

import openai

import threadfold

client = openai.OpenAI()
compactor = threadfold.Compactor(budget=500, model="gpt-4o-mini")
messages = json.loads(Path(__file__).with_name("support.json").read_text())

while True:
    # Keep the full history, and prepare it before every call.
    reply = client.chat.completions.create(**compactor.prepare(messages).request).choices[0].message
    messages.append(reply)
    print(reply.content)
    try:
        messages.append({"role": "user", "content": input("> ")})
    except EOFError:
        break
