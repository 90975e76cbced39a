"""Writes fixture.json: what sentence-transformers, in float32, makes of a few texts with the pinned models.

usage: python fixture.py    (pip install sentence-transformers)
"""
import base64
import json
from pathlib import Path

import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"

BACKUPS = (
    "Backups > Restoring. A snapshot of the orders database is taken each night at two and kept for thirty days. "
    "To restore one, stop the workers, copy the snapshot to an empty volume, and start the database with recovery "
    "turned on. Check that the newest order matches the ledger before you let traffic back in. A full restore takes "
    "about forty minutes."
)
BREAD = "Feed the starter the evening before, and bake the loaf in a covered pot for half an hour."
ENGLISH = ["", "#", "tea", "Release checklist", "How long are backups kept?", "kubectl get pods -n prod | grep -v Running # exit 137", BREAD, BACKUPS]
OTHER = [
    "How long are backups kept?",
    "Die Sicherung läuft jede Nacht und wird dreißig Tage aufbewahrt.",
    "备份每天夜里运行，保留三十天。",
    "Где хранится ключ от склада?",
    BREAD,
]
PAIRS = [
    ("How long are backups kept?", BACKUPS),
    ("Who approves a restore?", BACKUPS),
    ("How long are backups kept?", BREAD),
    ("how long to bake bread", BREAD),
    ("tea", "Green tea wants water well below the boil."),
]


def embeddings(model, texts):
    model = SentenceTransformer(model[0], revision=model[1], device="cpu")
    for text, vector in zip(texts, model.encode(texts, normalize_embeddings=True)):
        yield {"ids": model.tokenizer(text).input_ids, "vector": base64.b64encode(vector.astype("<f4").tobytes()).decode()}


def logits(model, pairs):
    model = CrossEncoder(model[0], revision=model[1], device="cpu")
    for pair, logit in zip(pairs, model.predict(pairs, activation_fn=torch.nn.Identity())):
        tokens = model.tokenizer(*pair)
        yield {"ids": tokens.input_ids, "second": tokens.token_type_ids.index(1), "logit": round(float(logit), 4)}


def write(path, english, other, pairs):
    cases = {
        EMBEDDER[0]: embeddings(EMBEDDER, english),
        MULTILINGUAL[0]: embeddings(MULTILINGUAL, other),
        RERANKER[0]: logits(RERANKER, pairs),
    }
    lists = (f'"{repo}": [\n' + ",\n".join(map(json.dumps, rows)) + "\n]" for repo, rows in cases.items())
    path.write_text("{\n" + ",\n".join(lists) + "\n}\n")


if __name__ == "__main__":
    write(Path(__file__).with_name("fixture.json"), ENGLISH, OTHER, PAIRS)
