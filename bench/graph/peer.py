"""The LangGraph side: for each count on stdin, makes so many runs and prints their seconds."""

import sys
import time
from importlib.metadata import version
from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict, total=False):
    steps: int
    hit: bool
    safe: bool


def node(**facts):
    return lambda state: {"steps": state["steps"] + 1, **facts}


g = StateGraph(State)
for name in ["retrieve", "rerank", "generate", "guard_output", "audit"]:
    g.add_node(name, node())
g.add_node("route", node(hit=True))
g.add_node("guard_input", node(safe=True))
g.add_edge(START, "retrieve")
g.add_edge("retrieve", "route")
g.add_conditional_edges("route", lambda s: s["hit"], {True: "rerank", False: "guard_input"})
g.add_edge("rerank", "guard_input")
g.add_conditional_edges("guard_input", lambda s: s["safe"], {True: "generate", False: "audit"})
g.add_edge("generate", "guard_output")
g.add_edge("guard_output", "audit")
g.add_edge("audit", END)
app = g.compile()

print(version("langgraph"), flush=True)
for line in sys.stdin:
    began = time.perf_counter()
    for _ in range(int(line)):
        assert app.invoke({"steps": 0})["steps"] == 7
    print(time.perf_counter() - began, flush=True)
