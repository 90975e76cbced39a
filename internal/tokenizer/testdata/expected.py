"""Writes expected.json with the ids that Python's tokenizers gives.

    pip install tokenizers huggingface_hub && python expected.py
"""

import hashlib
import json
import pathlib
import re
import struct
import unicodedata

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

HERE = pathlib.Path(__file__).parent

TEXTS = [
    "",
    " \t\r\n ",
    "How do I rotate the API key? See docs/keys.md#rotation (v1.2.3), it's err_conn_42.",
    "Crème brûlée à l'hôtel; Ångström, naïve, İstanbul, STRASSE, Straße, ǅ, ﬁne.",
    unicodedata.normalize("NFD", "Crème brûlée, Tiếng Việt ở Hà Nội"),
    "Резервная копия создаётся каждый вечер. Йод и ЁЛКА.",
    "ΟΔΟΣ Αθήνας, οδός",
    "备份每天晚上运行，保留３０天。東京都のバックアップ、ｶﾞｲﾄﾞ",
    "백업은 매일 밤 실행됩니다",
    unicodedata.normalize("NFD", "백업은 매일 밤 실행됩니다"),
    "สำรองข้อมูลทุกคืนและเก็บไว้สามสิบวัน",
    "बैकअप हर रात चलता है। النَّسخ الاحتياطي يعمل كل ليلة. גִּבּוּי",
    "ship it 🚀🚀 👩‍👩‍👧 🇩🇪 ❤️ 1️⃣ \U0001faf8\U0001faf8",
    "a\x00b\x01c\x0bd\x0ce\x7ff\x85g\xa0h\xadi\u200bj\u2028k\ufeffl\ufffdm\u3000n\r\no",
    "½ ㍿ ™ ﷺ ① ▁ a▁b ´ ¨ ²\u0301 Ａ\u0301",
    "[CLS] a [SEP] b [MASK] [UNK] [PAD] ##ing",
    "<s>struck</s> <unk> <pad> <mask>",
    "a" * 100 + " " + "a" * 101 + " " + "é" * 100 + " " + "é" * 101,
    "pneumonoultramicroscopicsilicovolcanoconiosis Donaudampfschifffahrtskapitän",
    "|" + "-" * 300 + "|" + "=" * 77 + "|",
]

# Each is one word, several times as long as the Unigram window.
LONG = ["备份每天晚上运行保留三十天", "สำรองข้อมูลทุกคืน", "aGVsbG8gd29ybGQ+/", "\U00013000"]


def load(repo, revision):
    """Returns the tokenizer with no truncation, and no special token that text can spell."""
    spec = json.loads(pathlib.Path(hf_hub_download(repo, "tokenizer.json", revision=revision)).read_bytes())
    if spec["model"]["type"] == "Unigram":
        for token in spec["added_tokens"]:
            spec["model"]["vocab"][token["id"]][0] += " "
    spec.update(added_tokens=[], truncation=None, padding=None, post_processor=None)
    return Tokenizer.from_str(json.dumps(spec))


def digest(tokenizer, texts):
    h = hashlib.sha256()
    for encoding in tokenizer.encode_batch_fast(texts):
        h.update(struct.pack(f"<{len(encoding.ids) + 1}i", *encoding.ids, -1))
    return h.hexdigest()[:16]


def plane(n):
    chars = (chr(c) for c in range(n << 16, (n + 1) << 16) if not 0xD800 <= c < 0xE000)
    return [f"{c} a{c}b {c}\u0301" for c in chars]


def models():
    source = (HERE / "../../hub/models.go").read_text()
    return re.findall(r'Repo: +"(.+)",\s+Revision: "(.+)"', source)


if __name__ == "__main__":
    expected = {}
    for repo, revision in models():
        tokenizer = load(repo, revision)
        expected[repo] = {
            "ids": [" ".join(map(str, tokenizer.encode(text).ids)) for text in TEXTS],
            "long": [digest(tokenizer, [unit * 3000]) for unit in LONG],
            "planes": [digest(tokenizer, plane(n)) for n in range(17)],
        }
    fixture = {"texts": TEXTS, "long": LONG, "models": expected}
    (HERE / "expected.json").write_text(json.dumps(fixture, indent=1) + "\n")
