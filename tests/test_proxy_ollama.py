"""A real chat through Ollama. Set TEST_OLLAMA_MODEL, and TEST_OLLAMA_URL if it is not at the usual address."""

import os

import openai
import pytest
from proxy_client import history

MODEL = os.environ.get("TEST_OLLAMA_MODEL")


@pytest.mark.skipif(not MODEL, reason="TEST_OLLAMA_MODEL is unset")
def test_a_real_model_answers_a_folded_conversation(serve):
    server = serve("--upstream", os.environ.get("TEST_OLLAMA_URL", "http://127.0.0.1:11434"), "--budget", 400)
    chat, messages = openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused").chat.completions, history(20)
    raw = chat.with_raw_response.create(model=MODEL, messages=messages, max_tokens=4)
    reply = raw.parse()
    assert raw.headers["x-threadfold-status"] == "folded" and reply.usage.prompt_tokens <= 400
    messages += [{"role": "assistant", "content": reply.choices[0].message.content}, {"role": "user", "content": "Hi!"}]
    streamed = chat.with_raw_response.create(model=MODEL, messages=messages, max_tokens=4, stream=True)
    assert streamed.headers["x-threadfold-fold"] == raw.headers["x-threadfold-fold"]
    assert "".join(chunk.choices[0].delta.content or "" for chunk in streamed.parse())
