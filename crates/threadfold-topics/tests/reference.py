"""Writes reference.jsonl, the vectors that sentence-transformers gives for a few texts."""

import json
from pathlib import Path

from sentence_transformers import SentenceTransformer

TEXTS = [
    "I need a train from Cambridge to Norwich after 18:15.\nTR1234 leaves at 18:36.",
    "",
    "Où est le CAFÉ? 请退款。 Größe 🙂",
    'fn main() { println!("[SEP] {}", a_b[0]); }',
    # Longer than the model reads, with another subject past the limit.
    "a, b. " * 62 + "The refund is late. " + "Penguins swim. " * 20,
]

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
with Path(__file__).with_suffix(".jsonl").open("w", encoding="utf-8") as out:
    for text, vector in zip(TEXTS, model.encode(TEXTS).tolist(), strict=True):
        row = {"text": text, "thousandths": [round(x * 1000) for x in vector]}
        print(json.dumps(row, ensure_ascii=False, separators=(",", ":")), file=out)
