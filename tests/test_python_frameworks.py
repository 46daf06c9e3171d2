"""The adapters, inside the real frameworks, against strict mock providers."""

import asyncio
import base64
import itertools
import json
import struct

import agents
import pydantic
import pydantic_ai
import pytest
from frameworks import LangChain, OpenAIAgents, PydanticAI, SyncLangChain
from langchain.agents import create_agent
from provider import MODEL_FACT
from proxy_client import history
from python_host import MEMORY

import threadfold as tf
from threadfold.langchain import ThreadfoldMiddleware
from threadfold.openai_agents import ThreadfoldFilter
from threadfold.pydantic_ai import ThreadfoldHistory

BUDGET = 1200
RULE = "Never ship on Sundays"
CHAT = [(LangChain, "chat"), (SyncLangChain, "chat"), (OpenAIAgents, "chat"), (PydanticAI, "chat")]
OTHERS = [(OpenAIAgents, "responses"), *itertools.product([LangChain, PydanticAI], ["anthropic", "responses"])]

each_framework = pytest.mark.parametrize(("kind", "api"), CHAT)
each_provider = pytest.mark.parametrize(("kind", "api"), CHAT + OTHERS)


async def converse(driver, exchanges=20, **options):
    questions = [RULE, *(message["content"] for message in history(exchanges)[::2])]
    return [await driver.say(question, **options) for question in questions]


def largest(provider):
    return max(tf.count(request.body)["total"] for request in provider.requests)


def calls(name, **arguments):
    return lambda handler: handler.answer(call=arguments, tool=name)


def says(text):
    return lambda handler: handler.answer(text, call=False)


@each_provider
@pytest.mark.parametrize("placement", ["user", "system"])
def test_requests_fit_and_the_framework_keeps_the_full_history(provider, kind, api, placement):
    async def main():
        await converse(driver)
        return await driver.history()

    # These take much of the budget, so a request that left one uncounted would not fit.
    driver = kind(api, provider.url, instructions="Track parcels well. " * 50, tool_description="Finds a parcel. " * 50)
    budget = 2 * BUDGET if api == "anthropic" else BUDGET
    driver.start(budget=budget, placement=placement)
    kept = asyncio.run(main())
    assert all(f"Parcel P-{n} left" in kept for n in range(21)) and MEMORY not in kept
    assert budget * 0.8 < largest(provider) <= budget
    last = provider.requests[-1].raw.decode()
    assert MEMORY in last and RULE in last and "Track parcels well." in last
    sent = [request.messages for request in provider.requests]
    rewrites = sum(after[: len(before)] != before for before, after in itertools.pairwise(sent))
    assert 0 < rewrites < len(sent) / 3


@each_provider
def test_an_oversized_result_becomes_an_excerpt(provider, kind, api):
    driver = kind(api, provider.url, tool_result="".join(f"Scan {n} was at gate {n % 9}.\n" for n in range(2000)))
    driver.start(budget=BUDGET)
    asyncio.run(driver.say("Where is P-1?"))
    assert b"Scan 0 was" in provider.requests[-1].raw and largest(provider) <= BUDGET


@each_framework
def test_a_model_of_the_framework_summarizes_out_of_the_users_sight(provider, summarizer, kind, api):
    driver = kind(api, provider.url)
    driver.start(budget=BUDGET, summarizer=driver.model(summarizer.url, "chat"), fallback="error")
    streamed = "".join(asyncio.run(converse(driver, stream=True)))
    assert MODEL_FACT.encode() in provider.requests[-1].raw
    assert "is at depot" in streamed and MODEL_FACT not in streamed


@each_framework
def test_recall_reads_what_this_run_folded_and_nothing_of_another_conversation(provider, kind, api):
    async def main():
        provider.scripts = [says("Noted.")]
        await driver.say("The vault code is ZEBRA-7.", name="other")
        provider.scripts = [
            calls("look_up", parcel="locker QX-4417"),
            *[calls("look_up", parcel=f"P-{n}") for n in range(12)],
            calls("search_conversation", query="vault code ZEBRA"),
            calls("search_conversation", query="locker"),
            calls("read_turns", first_turn=0, last_turn=1),
            calls("read_turns", first_turn="soon"),
            says("Done."),
        ]
        await driver.say("Check every parcel.")

    driver = kind(api, provider.url, tool_result="It was scanned at the gate, and then it went on its way. " * 8)
    driver.start(budget=BUDGET, recall=True)
    asyncio.run(main())
    vault, locker, read, mistake = (request.messages[-1]["content"] for request in provider.requests[-4:])
    assert MEMORY.encode() in provider.requests[-5].raw and largest(provider) <= BUDGET
    assert "ZEBRA-7" not in vault
    assert "QX-4417" in locker
    assert "Check every parcel." in read and "QX-4417" in read
    assert "first_turn must be given" in mistake


def test_agents_recall_in_a_run_without_the_filter_does_not_see_the_run_before(provider):
    async def main():
        provider.scripts = [says("Noted."), calls("read_turns", first_turn=0), says("Done.")]
        await driver.say("The vault code is ZEBRA-7.")
        await agents.Runner.run(driver.agent, "What was said first?")

    driver = OpenAIAgents("chat", provider.url)
    driver.start(budget=BUDGET, recall=True)
    asyncio.run(main())
    assert "What was said first?" in provider.requests[-1].messages[-1]["content"]
    assert b"ZEBRA" not in provider.requests[-1].raw


@each_framework
def test_the_tenant_can_come_from_the_run(provider, threadfold, tmp_path, kind, api):
    driver = kind(api, provider.url)
    driver.start(budget=BUDGET, store=tmp_path / "folds.db", tenant=kind.name_of, label="parcels")
    asyncio.run(converse(driver, name="ann"))
    assert "parcels" in threadfold("log", "--store", "folds.db", "--tenant", "ann", "--json")


def test_the_middleware_takes_the_arguments_of_summarization_middleware(provider, summarizer):
    driver = LangChain("chat", provider.url)
    driver.start(model=driver.model(summarizer.url, "chat"), trigger=("messages", 20), keep=("messages", 4))
    asyncio.run(converse(driver))
    assert MODEL_FACT.encode() in provider.requests[-1].raw
    assert max(len(request.messages) for request in provider.requests) <= 21


@pytest.mark.parametrize("kind", [LangChain, OpenAIAgents, PydanticAI])
def test_an_image_counts_as_an_image_and_survives_an_edit_of_its_message(provider, kind):
    png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 64, 64) + bytes(range(256)) * 400
    data, paste = base64.b64encode(png).decode(), "".join(f"Line {n} of the label.\n" for n in range(2000))
    image_url = f"data:image/png;base64,{data}"
    prompts = {
        LangChain: [{"type": "image", "base64": data, "mime_type": "image/png"}, {"type": "text", "text": paste}],
        PydanticAI: [pydantic_ai.BinaryContent(png, media_type="image/png"), paste],
        OpenAIAgents: [
            {
                "role": "user",
                "content": [{"type": "input_image", "image_url": image_url}, {"type": "input_text", "text": paste}],
            }
        ],
    }
    driver = kind("chat", provider.url)
    driver.start(budget=3000)
    provider.scripts = [says("A label.")]
    asyncio.run(driver.say(prompts[kind]))
    sent = json.dumps(provider.requests[-1].messages)
    assert data in sent and "Line 0 of" in sent and largest(provider) <= 3000


class Verdict(pydantic.BaseModel):
    text: str = pydantic.Field(description="What became of the parcel. " * 300)


def test_the_schema_of_a_structured_answer_counts(provider):
    def model(kind):
        return kind("chat", provider.url).model(provider.url, "chat")

    langchain = create_agent(
        model(LangChain), response_format=Verdict, middleware=[ThreadfoldMiddleware(budget=BUDGET)]
    )
    openai = agents.Agent("tracker", model=model(OpenAIAgents), output_type=Verdict)
    config = agents.RunConfig(call_model_input_filter=ThreadfoldFilter(budget=BUDGET))
    typed = pydantic_ai.Agent(model(PydanticAI), output_type=Verdict, capabilities=[ThreadfoldHistory(budget=BUDGET)])
    for run in (
        lambda: langchain.ainvoke({"messages": history(0)}),
        lambda: agents.Runner.run(openai, "Where is P-1?", run_config=config),
        lambda: typed.run("Where is P-1?"),
    ):
        with pytest.raises(tf.CannotFitError, match="tool"):
            asyncio.run(run())


def test_a_providers_own_block_is_shortened_in_langchain(provider):
    source = {"type": "text", "media_type": "text/plain", "data": "".join(f"Clause {n}.\n" for n in range(3000))}
    driver = LangChain("anthropic", provider.url)
    driver.start(budget=2000)
    asyncio.run(driver.say([{"type": "document", "source": source}, {"type": "text", "text": "Read this."}]))
    assert b"Clause 0." in provider.requests[0].raw and largest(provider) <= 2000
