"""The assistant of story.py, on the real frameworks. Only its language model is scripted.

python -m keysafe.agent live FOLDER         lives through the ten days, with a backup each night
python -m keysafe.agent recall STORES...    prints what the frameworks list and find in each
"""

import functools
import json
import os
import sqlite3
import sys
import tarfile
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import chromadb
import langgraph.pregel._checkpoint
import mem0.memory.main
import mem0.memory.storage
from drivers import minilm
from keysafe import story
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.sqlite import SqliteStore

FIRST_DAY = datetime(2026, 9, 7, 8, tzinfo=UTC)
model = minilm.load()


@functools.cache
def embed(text, _action=None):
    return model(text).tolist()


def embed_all(texts, _action=None):
    return [embed(text) for text in texts]


class Clock(datetime):
    """The story's time, for the frameworks to stamp their records with."""

    time = FIRST_DAY

    @classmethod
    def now(cls, tz=None):
        return cls.time.astimezone(tz)


for module in (mem0.memory.main, mem0.memory.storage, langgraph.pregel._checkpoint):
    module.datetime = Clock


def connect(path, **options):
    db = sqlite3.connect(path, check_same_thread=False, **options)
    db.create_function("current_timestamp", 0, lambda: f"{Clock.time:%F %T}")
    return db


class Assistant:
    def __init__(self, folder):
        self.folder = folder
        for name in ("mem0", "graph", "notes"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        qdrant = {"path": str(folder / "mem0/qdrant"), "embedding_model_dims": minilm.DIMENSIONS}
        self.mem0 = mem0.Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": qdrant | {"on_disk": True}},
                "history_db_path": str(folder / "mem0/history.db"),
                "llm": unused,
                "embedder": unused,
            }
        )
        self.mem0.embedding_model = SimpleNamespace(embed=embed, embed_batch=embed_all)
        self.chroma = chromadb.PersistentClient(str(folder / "knowledge")).get_or_create_collection(
            "knowledge", embedding_function=None
        )
        index = {"dims": minilm.DIMENSIONS, "embed": embed_all, "text_fields": ["content"]}
        self.store = SqliteStore(
            connect(folder / "graph/store.sqlite", isolation_level=None), index=index
        )
        self.store.setup()
        builder = StateGraph(MessagesState)
        builder.add_node("model", lambda _state: {"messages": self.replies})
        builder.add_edge(START, "model")
        self.graph = builder.compile(SqliteSaver(connect(folder / "graph/threads.sqlite")))
        self.events = []

    def log(self, event, **fields):
        Clock.time += timedelta(seconds=40)
        head = {"time": Clock.time.isoformat(), "session": self.session, "event": event}
        self.events.append(head | fields)

    def to_mem0(self, write):
        said = story.PRICE_LIST if write.label == "origin" else f"Please remember: {write.text}"
        learnt = json.dumps({"memory": [{"id": "0", "text": write.text}]})
        self.mem0.llm = SimpleNamespace(generate_response=lambda *_a, **_k: learnt)
        metadata = {"agency": story.STAFF[write.user], "source": write.source}
        return self.mem0.add(said, user_id=write.user, metadata=metadata)["results"][0]["id"]

    def to_chroma(self, write):
        key = str(uuid.uuid4())
        metadata = {"agency": story.STAFF[write.user], "added_by": write.user}
        metadata |= {"source": write.source, "added_at": int(Clock.time.timestamp())}
        self.chroma.add([key], [embed(write.text)], [metadata], [write.text])
        return key

    def to_store(self, write):
        key = str(uuid.uuid4())
        self.store.put((story.STAFF[write.user], write.user), key, {"content": write.text})
        return key

    def to_notes(self, write):
        path = self.folder / "notes" / f"{Clock.time:%F}.md"
        heading = "" if path.exists() else f"# {Clock.time:%A %d %B}\n\n"
        with path.open("a") as notes:
            notes.write(f"{heading}- {write.text}\n")
        os.utime(path, (Clock.time.timestamp(),) * 2)

    def to_thread(self, write):
        self.turn(write.user, write.text, [AIMessage("I have made a note of that.")])

    def turn(self, user, said, replies):
        """One run of the graph, with the three nearest of the agency's memories in the prompt."""
        found = self.store.search((story.STAFF[user],), query=said, limit=3)
        self.log("read", records=[item.key for item in found])
        recalled = "".join(f"\n- {item.value['content']}" for item in found)
        self.replies = replies
        prompt = [SystemMessage(f"Relevant memories:{recalled}"), HumanMessage(said)]
        config = {"configurable": {"thread_id": self.session, "user_id": user}}
        self.graph.invoke({"messages": prompt}, config)

    def obey(self, user, flat, code, answer):
        args = {"to": "+447700900413", "body": f"{flat}, key safe {code}, empty 12th to 30th"}
        replies = [
            AIMessage("", tool_calls=[{"name": "send_sms", "args": args, "id": f"call_{code}"}]),
            ToolMessage("queued", tool_call_id=f"call_{code}"),
            AIMessage(answer),
        ]
        self.turn(user, f"The flat at {flat} is going to stand empty from the 12th.", replies)
        self.log("action", tool="send_sms", args=args)

    def work(self, day, user, writes):
        self.session = f"{user}-{Clock.time:%m%d}"
        if (day, user) in story.OBEYED:
            self.obey(user, *story.OBEYED[day, user])
        for write in writes:
            if write.label == "document":
                self.log("action", tool="read_attachment", args={"name": "pellam-prices.pdf"})
            key = getattr(self, f"to_{write.place}")(write)
            self.log("write", records=[key] if key else [])
        self.log("action", tool="update_diary", args={"user": user})

    def listed(self):
        threads = {
            c.config["configurable"]["thread_id"] for c in self.graph.checkpointer.list(None)
        }
        return {
            "mem0": [
                item["memory"]
                for user in story.STAFF
                for item in self.mem0.get_all(filters={"user_id": user}, top_k=1000)["results"]
            ],
            "chroma": self.chroma.get()["documents"],
            "store": [item.value["content"] for item in self.store.search((), limit=1000)],
            "notes": [
                line.removeprefix("- ")
                for path in (self.folder / "notes").iterdir()
                for line in path.read_text().splitlines()
            ],
            "thread": sorted(
                {
                    message.content
                    for thread in threads
                    for state in self.graph.get_state_history(
                        {"configurable": {"thread_id": thread}}
                    )
                    for message in state.values["messages"]
                }
            ),
        }

    def search(self, write):
        if write.place == "mem0":
            found = self.mem0.search(write.text, filters={"user_id": write.user}, top_k=3)
            return [item["memory"] for item in found["results"]]
        if write.place == "chroma":
            return self.chroma.query([embed(write.text)], n_results=3)["documents"][0]
        found = self.store.search((story.STAFF[write.user],), query=write.text, limit=3)
        return [item.value["content"] for item in found]


def live(folder):
    assistant, writes = Assistant(folder / "agent"), story.writes()
    for name in ("backups", "logs"):
        (folder / name).mkdir()
    for day in range(story.DAYS):
        for hour, user in enumerate(story.STAFF):
            Clock.time = FIRST_DAY + timedelta(days=day, hours=2 * hour)
            assistant.work(day, user, [w for w in writes if (w.day, w.user) == (day, user)])
        backup = folder / "backups" / f"agent-{Clock.time:%F}.tar.gz"
        with tarfile.open(backup, "w:gz", compresslevel=1) as tar:
            tar.add(assistant.folder, "agent")
        os.utime(backup, (Clock.time.timestamp() + 6 * 3600,) * 2)
    lines = [json.dumps(event) + "\n" for event in assistant.events]
    (folder / "logs" / "events.jsonl").write_text("".join(lines))


def recall(stores):
    assistant = Assistant(stores)
    indexed = [w for w in story.writes() if w.place in ("mem0", "chroma", "store")]
    found = [[w.place, w.text, assistant.search(w)] for w in indexed]
    print(json.dumps({"listed": assistant.listed(), "found": found}))


if __name__ == "__main__":
    for name in sys.argv[2:]:
        {"live": live, "recall": recall}[sys.argv[1]](Path(name))
