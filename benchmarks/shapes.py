"""Seeded inputs of awkward shapes. Each takes a scale, from 1 to 10, and gives the text of a file."""

import base64
import functools
import itertools
import json
import random
from collections.abc import Callable
from typing import Any

Message = dict[str, Any]
COMMON = [
    "the",
    "of",
    "and",
    "to",
    "a",
    "in",
    "is",
    "that",
    "for",
    "it",
    "on",
    "with",
    "as",
    "was",
    "we",
    "I",
    "you",
    "please",
    "never",
    "my",
    "not",
    "will",
    "can",
    "order",
]
SYLLABLES = [
    "an",
    "ber",
    "con",
    "del",
    "er",
    "for",
    "gra",
    "hol",
    "in",
    "ject",
    "ker",
    "lan",
    "ment",
    "nor",
    "or",
    "pro",
    "quin",
    "re",
    "sta",
    "ter",
    "un",
    "ver",
    "wood",
    "ing",
]
CHINESE = [
    "我",
    "你",
    "的",
    "了",
    "请",
    "不要",
    "订单",
    "已经",
    "发货",
    "仓库",
    "客户",
    "地址",
    "会议",
    "明天",
    "酒店",
    "电话",
    "价格",
    "，",
    "，",
    "。",
]
QUESTION: Message = {"role": "user", "content": "What did we say about the conber order?"}
random.seed(1)


def word() -> str:
    """Frequencies fall off as in real language, so the vocabulary keeps growing."""
    rank = int(50_000 ** (random.random() ** 1.5)) - 1
    if rank < len(COMMON):
        return COMMON[rank]
    if rank % 40 == 0:
        return random.choice([f"A-{rank}", f"{rank % 900}", f"user{rank}@example.com", f"src/m{rank}.rs"])
    return "".join(SYLLABLES[rank // 24**place % 24] for place in range(2 + (rank > 576)))


def prose(sentences: int) -> str:
    return " ".join(" ".join(word() for _ in range(random.randint(4, 20))).capitalize() + "." for _ in range(sentences))


def chat(turns: int, text: Callable[[], Any]) -> list[Message]:
    def stamp(turn: int) -> str:
        return f"2026-{turn // 2800 % 12 + 1:02}-{turn // 100 % 28 + 1:02}T10:00:00Z"

    roles = zip(range(turns), itertools.cycle(["user", "assistant"]))
    return [{"role": role, "content": text(), "timestamp": stamp(turn)} for turn, role in roles]


@functools.cache
def talk(scale: int) -> list[Message]:
    return chat(1000 * scale, lambda: prose(random.randint(1, 10)))


def tools(scale: int) -> list[Message]:
    messages = [QUESTION]
    for number in range(300 * scale):
        function = {"name": "query", "arguments": json.dumps({"table": word()})}
        rows = [{"id": f"R{random.getrandbits(24)}", "name": word(), "total": random.random()} for _ in range(10)]
        messages += [
            {"role": "assistant", "tool_calls": [{"id": f"c{number}", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": f"c{number}", "content": json.dumps(rows)},
        ]
    return messages


def image() -> list[Message]:
    url = "data:image/png;base64," + base64.b64encode(random.randbytes(15_000)).decode()
    return [{"type": "text", "text": prose(1)}, {"type": "image_url", "image_url": {"url": url}}]


def alone(text: str) -> list[Message]:
    return [{"role": "user", "content": text}, {"role": "assistant", "content": "Read."}]


def asking(messages: Callable[[int], list[Message]]) -> Callable[[int], str]:
    return lambda scale: json.dumps([*messages(scale), QUESTION], ensure_ascii=False)


def lines(records: list[Any]) -> str:
    return "\n".join(map(json.dumps, records))


def numbered(scale: int) -> list[tuple[str, str | None, str, str]]:
    """Each turn's id, its parent's, its role and its text."""
    return [(f"m{n}", f"m{n - 1}" if n else None, m["role"], m["content"]) for n, m in enumerate(talk(scale))]


def chatgpt(scale: int) -> str:
    mapping = {
        id: {
            "parent": parent,
            "message": {"author": {"role": role}, "content": {"content_type": "text", "parts": [text]}},
        }
        for id, parent, role, text in numbered(scale)
    }
    return json.dumps([{"title": "Chat", "current_node": list(mapping)[-1], "mapping": mapping}])


def human(role: str, other: str) -> str:
    return "human" if role == "user" else other


def claude_ai(scale: int) -> str:
    turns = [{"uuid": id, "sender": human(role, role), "text": text} for id, _, role, text in numbered(scale)]
    return json.dumps([{"uuid": "c", "name": "Chat", "chat_messages": turns}])


def claude_code(scale: int) -> str:
    return lines(
        [
            {"type": role, "uuid": id, "parentUuid": parent, "message": {"id": id, "role": role, "content": text}}
            for id, parent, role, text in numbered(scale)
        ]
    )


def codex(scale: int) -> str:
    items = [{"type": "message", "role": m["role"], "content": m["content"]} for m in talk(scale)]
    return lines([{"type": "response_item", "payload": item} for item in items])


REQUESTS: dict[str, Callable[[int], str]] = {
    "prose": asking(talk),
    "tool calls": asking(tools),
    "Chinese": asking(lambda scale: chat(2000 * scale, lambda: "".join(random.choices(CHINESE, k=40)))),
    "tiny messages": asking(lambda scale: chat(5000 * scale, word)),
    "one message": asking(lambda scale: alone(prose(29_000 * scale))),
    "no spaces": asking(lambda scale: alone("".join(random.choices(SYLLABLES, k=35_000 * scale)))),
    "images": asking(lambda scale: chat(200 * scale, image)),
}
SAVED_CHATS: dict[str, Callable[[int], str]] = {
    "JSON Lines": lambda scale: lines(talk(scale)),
    "pairs": lambda scale: json.dumps([[m["role"], m["content"]] for m in talk(scale)]),
    "labelled text": lambda scale: "\n".join(f"{m['role'].title()}: {m['content']}" for m in talk(scale)),
    "ShareGPT": lambda scale: json.dumps(
        {"conversations": [{"from": human(m["role"], "gpt"), "value": m["content"]} for m in talk(scale)]}
    ),
    "LangChain": lambda scale: json.dumps(
        [{"type": human(m["role"], "ai"), "data": {"content": m["content"]}} for m in talk(scale)]
    ),
    "ChatGPT": chatgpt,
    "Claude.ai": claude_ai,
    "Claude Code": claude_code,
    "Codex": codex,
}


def text_of(name: str, scale: int) -> str:
    return (REQUESTS | SAVED_CHATS)[name](scale)
