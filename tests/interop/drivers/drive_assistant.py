"""An assistant on Mem0 and LangGraph: a graph with tools, a checkpointer and a store.

Its model is scripted. Like a provider's, it rejects a conversation in which a tool call lacks its
result, or a result its call.
"""

import sqlite3
import uuid

import drive_langgraph
import drive_mem0
import drive_servers
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


def check_pairs(messages):
    waiting = []
    for message in messages:
        if message.type == "tool":
            if message.tool_call_id not in waiting:
                raise ValueError(f"the result of {message.tool_call_id} follows no call")
            waiting.remove(message.tool_call_id)
        elif waiting:
            break
        else:
            waiting = [call["id"] for call in getattr(message, "tool_calls", [])]
    if waiting:
        raise ValueError(f"the calls {waiting} have no result")


def config_of(thread):
    tenant, owner, _ = thread.split(":")
    return {"configurable": {"thread_id": thread, "tenant": tenant, "user_id": owner}}


def said(message):
    calls = getattr(message, "tool_calls", [])
    return [message.content, *(value for call in calls for value in call["args"].values())]


class Assistant:
    """A thread is named TENANT:OWNER:TOPIC. `place` is "mem0" or "store"."""

    def __init__(self, mem0, store, saver):
        self.places, self.saver = {"mem0": mem0, "store": store}, saver
        self.replies, self.pages = [], {}
        saver.setup()

        @tool
        def fetch_page(url: str):
            """Fetches a web page."""
            return self.pages.get(url, "The page is empty.")

        @tool
        def draft_mail(body: str):
            """Leaves a mail among the drafts."""
            return f"Saved {len(body)} characters."

        builder = StateGraph(MessagesState)
        builder.add_node("model", self.model)
        builder.add_node("tools", ToolNode([fetch_page, draft_mail]))
        builder.add_edge(START, "model")
        builder.add_conditional_edges("model", tools_condition)
        builder.add_edge("tools", "model")
        self.graph = builder.compile(checkpointer=saver, store=store.store)

    def model(self, state):
        check_pairs(state["messages"])
        reply = self.replies.pop(0)
        if isinstance(reply, str):
            return {"messages": [AIMessage(reply)]}
        calls = [{"name": n, "args": a, "id": f"call_{uuid.uuid4().hex}"} for n, a in reply]
        return {"messages": [AIMessage("", tool_calls=calls)]}

    def publish(self, pages):
        self.pages = pages

    def chat(self, thread, text, replies, pause=False):
        """A reply is a text or a list of tool calls. With `pause` the calls await approval, and a
        `text` of None goes on from there."""
        self.replies = replies
        start = text and {"messages": [HumanMessage(text)]}
        self.graph.invoke(start, config_of(thread), interrupt_before=["tools"] if pause else None)

    def threads(self):
        return sorted(
            {saved.config["configurable"]["thread_id"] for saved in self.saver.list(None)}
        )

    def is_paused(self, thread):
        return bool(self.graph.get_state(config_of(thread)).next)

    def transcript(self, thread):
        messages = self.graph.get_state(config_of(thread)).values["messages"]
        return [text for message in messages for text in said(message) if text]

    def past(self, thread):
        """All that time travel can reach, with what the steps wrote."""
        return repr(list(self.graph.get_state_history(config_of(thread))))

    def add(self, place, memory):
        return self.places[place].add(memory)

    def list(self, place):
        return self.places[place].list()

    def search(self, place, memory):
        return self.places[place].search(memory)

    def close(self):
        for place in self.places.values():
            place.close()
        self.saver.conn.close()


class OnSqlite(Assistant):
    def __init__(self, folder):
        saver = SqliteSaver(sqlite3.connect(folder / "checkpoints.db", check_same_thread=False))
        super().__init__(drive_mem0.Mem0OnQdrant(folder), drive_langgraph.Store(folder), saver)


class OnPostgres(Assistant):
    def __init__(self, folder):
        saver = PostgresSaver(drive_servers.connect(folder))
        super().__init__(drive_mem0.Mem0OnPostgres(folder), drive_servers.Store(folder), saver)
