"""Writes the fixtures in this folder from the real LangGraph (1.3.6).

NAME.json is what get_graph().to_json() gives. runs.json holds, for each graph,
the nodes of real runs in the order in which they started, so that the Go tests
can hold every proof against what LangGraph does.

    pip install langgraph && python export.py
"""

import itertools
import json
import pathlib
from typing import Literal, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send, interrupt

ran = []


class State(TypedDict):
    a: bool
    b: bool


def step(name):
    def run(state):
        ran.append(name)
        return {}

    return run


def build(nodes, edges):
    g = StateGraph(State)
    for name in nodes.split():
        g.add_node(name, step(name))
    for edge in edges.split():
        source, target = edge.split(">")
        g.add_edge(source or START, target or END)
    return g


def rag(bypass=False):
    g = build("retrieve local_llm user_gate cloud audit", ">retrieve local_llm>audit cloud>audit audit>")
    routes = {"hit": "local_llm", "miss": "user_gate"} | ({"urgent": "cloud"} if bypass else {})
    g.add_conditional_edges("retrieve", lambda s: "hit" if s["a"] else "urgent" if bypass and s["b"] else "miss", routes)
    g.add_conditional_edges("user_gate", lambda s: "cloud" if s["b"] else "audit", ["cloud", "audit"])
    return g


def no_target_list():
    g = build("retrieve user_gate cloud audit", ">retrieve user_gate>cloud cloud>audit audit>")
    g.add_conditional_edges("retrieve", lambda s: "cloud" if s["a"] else "user_gate")
    return g


def hidden_router():
    """Every node has a declared way in, and one router still has no list."""
    g = build("retrieve local_llm user_gate cloud audit", ">retrieve user_gate>cloud cloud>audit audit>")
    g.add_conditional_edges("retrieve", lambda s: "local_llm" if s["a"] else "user_gate", ["local_llm", "user_gate"])
    g.add_conditional_edges("local_llm", lambda s: "cloud" if s["b"] else "audit")
    return g


def silent_end():
    """drop has no edge out, so a run ends there."""
    g = build("retrieve drop audit", ">retrieve audit>")
    g.add_conditional_edges("retrieve", lambda s: "drop" if s["a"] else "audit", ["drop", "audit"])
    return g


def fan_out():
    return build("plan cloud index retrieve audit", ">plan plan>cloud plan>index index>retrieve cloud> retrieve>audit audit>")


def join():
    g = build("plan user_gate draft cloud audit", ">plan plan>user_gate plan>draft cloud>audit audit>")
    g.add_edge(["user_gate", "draft"], "cloud")
    return g


def send():
    g = build("plan cloud index retrieve audit", ">plan index>retrieve cloud>audit retrieve>audit audit>")
    g.add_conditional_edges("plan", lambda s: [Send("cloud", s), Send("index", s)], ["cloud", "index"])
    return g


def command(declared):
    def typed(state) -> Command[Literal["user_gate", "audit"]]:
        ran.append("retrieve")
        return Command(goto="user_gate" if state["a"] else "audit")

    g = build("user_gate cloud audit", ">retrieve user_gate>cloud cloud>audit audit>")
    g.add_node("retrieve", typed if declared else lambda s: typed(s))
    return g


def subgraph():
    inner = build("user_gate cloud", ">user_gate cloud>")
    inner.add_conditional_edges("user_gate", lambda s: "cloud" if s["b"] else END, ["cloud", END])
    g = build("retrieve audit", ">retrieve online>audit audit>")
    g.add_node("online", inner.compile())
    g.add_conditional_edges("retrieve", lambda s: "audit" if s["a"] else "online", ["audit", "online"])
    return g


def interrupts():
    def gate(state):
        ran.append("user_gate")
        interrupt("send it?")
        return {}

    g = build("retrieve cloud audit", ">retrieve retrieve>user_gate user_gate>cloud cloud>audit audit>")
    g.add_node("user_gate", gate)
    return g


def loop():
    g = build("retrieve user_gate cloud audit", ">retrieve retrieve>user_gate user_gate>cloud audit>")
    g.add_conditional_edges("cloud", lambda s: "retrieve" if s["a"] and ran.count("cloud") < 2 else "audit", ["retrieve", "audit"])
    return g


def error_handler():
    def fail(state):
        ran.append("retrieve")
        if state["a"]:
            raise RuntimeError("down")
        return {}

    def handle(state):
        return Command(goto="cloud")

    g = build("user_gate cloud audit", ">retrieve retrieve>user_gate user_gate>cloud cloud>audit audit>")
    g.add_node("retrieve", fail, error_handler=handle)
    return g


def deferred():
    """index ends the run, but is drawn as leading to the deferred audit."""
    g = build("retrieve cloud index", ">retrieve index>")
    g.add_node("audit", step("audit"), defer=True)
    g.add_conditional_edges("retrieve", lambda s: "audit" if s["a"] else "cloud", ["audit", "cloud"])
    g.add_edge("cloud", "index")
    return g


def deferred_inside():
    """The subgraph can end at index, which is drawn as leading back to the deferred plan."""
    inner = build("user_gate index", "")
    inner.add_node("plan", step("plan"), defer=True)
    inner.add_conditional_edges(START, lambda s: "plan" if s["a"] else "user_gate", ["plan", "user_gate"])
    inner.add_conditional_edges("plan", lambda s: "index" if s["b"] else "user_gate", ["index", "user_gate"])
    inner.add_conditional_edges("user_gate", lambda s: END, ["index", END])
    g = build("audit", ">online online>audit audit>")
    g.add_node("online", inner.compile())
    return g


def stalled_join():
    """The router picks one node of a join that waits for both, so audit never runs."""
    g = build("retrieve local_llm cloud audit", ">retrieve audit>")
    g.add_conditional_edges("retrieve", lambda s: "cloud" if s["a"] else "local_llm", ["cloud", "local_llm"])
    g.add_edge(["cloud", "local_llm"], "audit")
    return g


graphs = {
    "rag": rag(),
    "bypass": rag(bypass=True),
    "no_target_list": no_target_list(),
    "hidden_router": hidden_router(),
    "silent_end": silent_end(),
    "fan_out": fan_out(),
    "join": join(),
    "send": send(),
    "command": command(True),
    "command_undeclared": command(False),
    "subgraph": subgraph(),
    "subgraph_xray": subgraph(),
    "interrupts": interrupts(),
    "loop": loop(),
    "deferred": deferred(),
    "deferred_inside": deferred_inside(),
    "stalled_join": stalled_join(),
    "error_handler": error_handler(),
}

here, runs = pathlib.Path(__file__).parent, {}
for name, g in graphs.items():
    app = g.compile(checkpointer=InMemorySaver(), interrupt_before=["cloud"] if name == "interrupts" else None)
    exported = app.get_graph(xray=name != "subgraph").to_json()
    (here / f"{name}.json").write_text(json.dumps(exported) + "\n")
    seen = set()
    for a, b in itertools.product([False, True], repeat=2):
        ran.clear()
        config = {"configurable": {"thread_id": f"{a}{b}"}, "max_concurrency": 1}
        app.invoke({"a": a, "b": b}, config)
        while (state := app.get_state(config)).next:
            app.invoke(Command(resume=True) if state.interrupts else None, config)
        seen.add(" ".join(ran))
    runs[name] = sorted(seen)
(here / "runs.json").write_text(json.dumps(runs, indent=1) + "\n")
