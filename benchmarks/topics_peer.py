"""Embeds and clusters a conversation with sentence-transformers and scikit-learn.

The peer of the `topics` strategy, to be timed as a whole process. It does the same
work: one vector for each exchange, k-means with three restarts, and the count chosen
by the silhouette of a sample. It prints each exchange's label.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

SEED = 42
RESTARTS = 3
MAX_AUTOMATIC = 8
SAMPLE = 500
MIN_SILHOUETTE = 0.03


def exchanges(messages: list[dict[str, Any]]) -> list[str]:
    """Joins each user message with the replies that follow it."""
    groups: list[list[str]] = []
    for message in messages:
        if message["role"] in ("system", "developer"):
            continue
        content = message.get("content") or ""
        if not isinstance(content, str):
            content = "\n".join(part["text"] for part in content if "text" in part)
        if message["role"] == "user" or not groups:
            groups.append([])
        groups[-1].append(content)
    return ["\n".join(group) for group in groups]


def k_means(vectors: NDArray[np.float32], count: int) -> list[int]:
    model = KMeans(count, n_init=RESTARTS, max_iter=100, random_state=SEED)
    return [int(label) for label in model.fit_predict(vectors)]


def cluster(vectors: NDArray[np.float32], count: int | None) -> list[int]:
    if count is not None and len(vectors):
        return k_means(vectors, max(1, min(count, len(vectors))))
    best_score, best = MIN_SILHOUETTE, [0] * len(vectors)
    for candidate in range(2, min(MAX_AUTOMATIC + 1, len(vectors))):
        labels = k_means(vectors, candidate)
        if len(set(labels)) < 2:
            break
        score = silhouette_score(vectors, labels, sample_size=SAMPLE, random_state=SEED)
        if score > best_score:
            best_score, best = score, labels
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", type=Path, help="a JSON array of chat messages")
    parser.add_argument("--count", type=int, help="topics; chosen if omitted")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    args = parser.parse_args()

    texts = exchanges(json.loads(args.messages.read_text(encoding="utf-8")))
    model = SentenceTransformer(args.model, device="cpu")
    vectors = model.encode(texts, normalize_embeddings=True)
    print(json.dumps(cluster(vectors, args.count)))


if __name__ == "__main__":
    main()
