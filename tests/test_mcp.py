"""`threadfold mcp`, through the official MCP client."""

import asyncio
import json
import re

import pytest
from conftest import BINARY, environment
from mcp import Client, StdioServerParameters
from proxy_client import ask, history

TENANT = {"x-threadfold-tenant": "acme"}


@pytest.fixture
def client(tmp_path):
    def connect(*arguments, **options):
        env = environment(tmp_path)
        server = StdioServerParameters(command=str(BINARY), args=["mcp", *arguments], env=env, cwd=tmp_path)
        return Client(server, **options)

    return connect


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return result.content[0].text, result.is_error


def shown_id(request):
    return re.search(r"Fold id.*?: ([0-9a-f]{16})", request)[1]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_model_behind_the_proxy_searches_and_pages_by_the_id_in_its_memory(proxy, provider, client, mode):
    messages = history(60)
    ask(proxy("--recall-tool"), messages, headers=TENANT)
    fold_id = shown_id(provider.requests[-1].raw.decode())

    async def use():
        async with client("--tenant", "acme", mode=mode) as session:
            tools = (await session.list_tools()).tools
            assert [tool.name for tool in tools] == ["search_conversation", "read_turns"]
            assert all(tool.annotations.read_only_hint and "fold_id" in tool.input_schema["required"] for tool in tools)
            found, _ = await call(session, "search_conversation", fold_id=fold_id, query="parcel P-7")
            assert found.splitlines()[2] == f"14 user: {messages[14]['content']}"
            pages, place = [], {"first_turn": 0, "last_turn": 30}
            while place:
                page, _ = await call(session, "read_turns", fold_id=fold_id, **place)
                pages.append(page)
                place = {name: int(value) for name, value in re.findall(r"(\w+_turn|offset) (\d+)", page)}
            return pages

    pages = asyncio.run(use())
    texts = re.findall(r"^\d+ \w+: (.*?)…?$", "".join(pages), re.MULTILINE)
    assert len(pages) > 1 and "".join(texts) == "".join(message["content"] for message in messages[:31])


def test_a_fold_is_served_from_when_it_is_made_until_it_is_erased_and_to_its_tenant_alone(threadfold, client, tmp_path):
    flags = ["--budget", "1k", "--tenant", "acme", "--recall-tool"]

    async def use():
        async with client("--tenant", "acme") as own, client("--tenant", "zenith") as other, client() as nobodys:
            assert (await call(own, "read_turns", fold_id="0" * 16, first_turn=0))[1]
            assert not list(tmp_path.rglob("*.db"))
            fold_id = shown_id(threadfold("compact", *flags, input=json.dumps(history(60))))
            unknown = (f"there is no fold {fold_id}", True)
            assert "Parcel P-0" in (await call(own, "read_turns", fold_id=fold_id, first_turn=0))[0]
            for session in (other, nobodys):
                assert await call(session, "read_turns", fold_id=fold_id, first_turn=0, tenant="acme") == unknown
            threadfold("forget", fold_id, "--yes")
            assert await call(own, "read_turns", fold_id=fold_id, first_turn=0) == unknown

    asyncio.run(use())


def test_the_tenant_and_redaction_come_from_the_config_file_and_a_wrong_call_is_explained(threadfold, client, tmp_path):
    config = tmp_path / "threadfold.toml"
    config.write_text('budget = "1k"\ntenant = "acme"\nrecall-tool = true\n')
    fold_id = shown_id(threadfold("compact", input=json.dumps(history(60))))
    config.write_text(config.read_text() + 'redact-value = ["depot"]\n')

    async def use():
        async with client() as session:
            assert await call(session, "read_turns", fold_id=fold_id) == (
                "first_turn must be given; it, last_turn and offset are whole numbers from 0",
                True,
            )
            return await call(session, "read_turns", fold_id=fold_id, first_turn=0)

    assert "Parcel P-0 left [VALUE_" in asyncio.run(use())[0]


def test_it_ends_quietly_when_its_input_does(threadfold):
    assert threadfold("mcp", input="") == ""
