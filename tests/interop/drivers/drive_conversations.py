"""Agents that read one mail with a tool and note it with another. `run(mail)` has that talk,
`resume()` goes on with it, and `messages()` gives all that the model would be sent."""

import asyncio
import json
import sqlite3

import psycopg
from agents import SQLiteSession
from langchain_community.chat_message_histories import RedisChatMessageHistory
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.prebuilt import create_react_agent

THREAD = {"configurable": {"thread_id": "t1", "user_id": "alice"}}


def calling(name, **args):
    return AIMessage("", tool_calls=[{"name": name, "args": args, "id": f"call_{name}"}])


def described(messages):
    return [
        {
            "calls": [call["id"] for call in getattr(message, "tool_calls", [])],
            "answers": getattr(message, "tool_call_id", None),
            "all": message.model_dump_json(),
        }
        for message in messages
    ]


class Scripted(GenericFakeChatModel):
    def bind_tools(self, _tools, **_options):
        return self


class OnSqlite:
    """LangGraph's prebuilt agent refuses a history in which a call has no result."""

    def __init__(self, folder):
        self.db = sqlite3.connect(folder / "checkpoints.db", check_same_thread=False)
        self.saver = SqliteSaver(self.db)

    def agent(self, replies, mail=""):
        def inbox():
            """Reads the newest mail."""
            return mail

        def note(memo: str):
            """Files a note."""
            return "Filed."

        model = Scripted(messages=iter(replies))
        return create_react_agent(model, [inbox, note], checkpointer=self.saver)

    def run(self, mail):
        replies = [calling("inbox"), calling("note", memo=mail), AIMessage("That is done.")]
        self.agent(replies, mail).invoke({"messages": [("user", "Any news?")]}, THREAD)

    def resume(self):
        self.agent([AIMessage("No more.")]).invoke({"messages": [("user", "And now?")]}, THREAD)

    def messages(self):
        return described(self.agent([]).get_state(THREAD).values["messages"])

    def close(self):
        self.db.close()


class OnPostgres(OnSqlite):
    def __init__(self, folder):
        options = {"autocommit": True, "row_factory": psycopg.rows.dict_row}
        self.db = psycopg.connect((folder / "url").read_text(), **options)
        self.saver = PostgresSaver(self.db)
        self.saver.setup()


class OnRedis:
    def __init__(self, folder):
        self.history = RedisChatMessageHistory("alice", (folder / "url").read_text())

    def run(self, mail):
        self.history.add_messages(
            [
                calling("inbox"),
                ToolMessage(mail, tool_call_id="call_inbox"),
                calling("note", memo=mail),
                ToolMessage("Filed.", tool_call_id="call_note"),
            ]
        )

    def resume(self):
        self.history.add_user_message("And now?")

    def messages(self):
        return described(self.history.messages)

    def close(self):
        pass


class Session:
    def __init__(self, folder):
        self.session = SQLiteSession("alice", folder / "sessions.db")

    def run(self, mail):
        for name, arguments, output in [("inbox", {}, mail), ("note", {"memo": mail}, "Filed.")]:
            link = {"call_id": f"call_{name}"}
            call = {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
            result = {"type": "function_call_output", "output": output}
            asyncio.run(self.session.add_items([call | link, result | link]))

    def resume(self):
        asyncio.run(self.session.add_items([{"role": "user", "content": "And now?"}]))

    def messages(self):
        return [
            {
                "calls": [item["call_id"]] if "arguments" in item else [],
                "answers": item["call_id"] if "output" in item else None,
                "all": json.dumps([item, json.loads(item.get("arguments", "{}"))]),
            }
            for item in asyncio.run(self.session.get_items())
        ]

    def close(self):
        self.session.close()
