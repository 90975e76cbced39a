#!/usr/bin/env python3
"""Index and query one evaluation set with Sluice and with a peer, in turn, and print both.

usage: compare SLUICE SET_DIR --score SCORE [--peer PEER]

SET_DIR holds corpus/ and questions.jsonl. PEER is a server that takes a folder and --port, prints
{"index_seconds": ...}, and then answers POST /search and /query. SCORE scores a server on a port.
Both are run by this script's interpreter. Memory is read from /proc, so it needs Linux.
"""
import argparse
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("sluice", type=Path)
parser.add_argument("set", type=Path)
parser.add_argument("--score", type=Path, required=True)
parser.add_argument("--peer", type=Path)
parser.add_argument("--home", type=Path, help="keep Sluice's home here, instead of a temporary folder")
args = parser.parse_args()
corpus = str(args.set / "corpus")
os.environ["SLUICE_API_KEY"] = secrets.token_hex(32)


def report(who: str, figures: object) -> None:
    print(json.dumps({who: figures}), flush=True)


@contextmanager
def server(command: list[str]) -> Iterator[tuple["subprocess.Popen[str]", int]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.PIPE, text=True) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.5)
            else:
                sys.exit(f"{command} ended before it listened")
            yield process, port
        finally:
            process.terminate()


def score(who: str, pid: int, port: int) -> None:
    for name, options in (("reranked", []), ("not reranked", ["--only", "search", "--no-rerank"])):
        command = [sys.executable, str(args.score), str(args.set), "--port", str(port), *options]
        report(who, {name: json.loads(subprocess.check_output(command))})
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    report(who, {"resident_mb": int(status["VmRSS"].split()[0]) // 1024})


def timed(command: list[str]) -> dict[str, float]:
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return {"seconds": round(time.perf_counter() - began, 2), "peak_mb": usage.ru_maxrss // 1024}


with tempfile.TemporaryDirectory() as scratch:
    home = args.home or Path(scratch)
    home.mkdir(mode=0o700, exist_ok=True)
    os.environ["SLUICE_HOME"] = str(home)
    (home / "config.yaml").write_text("models: {local_llm: {provider: none}}\napi: {rate_limit: {max_requests: 1000000}}\n")
    sluice = str(args.sluice)
    report("sluice", {"index": timed([sluice, "index", corpus])})
    report("sluice", {"index again": timed([sluice, "index", corpus])})
    report("sluice", {"index_mb": sum(f.stat().st_size for f in (home / "corpora").rglob("*") if f.is_file()) >> 20})
    question = json.loads((args.set / "questions.jsonl").read_text().splitlines()[0])["question"]
    report("sluice", {"cold ask": timed([sluice, "ask", "--corpus", corpus, question])})
    with server([sluice, "serve", "--corpus", corpus]) as (process, port):
        score("sluice", process.pid, port)

if args.peer:
    with server([sys.executable, str(args.peer), corpus]) as (process, port):
        assert process.stdout
        report("peer", next(json.loads(line) for line in process.stdout if line.startswith("{")))
        score("peer", process.pid, port)
