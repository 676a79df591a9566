"""The OpenAI Agents SDK's SQLiteSession: one session an owner."""

import asyncio

from agents import SQLiteSession

SESSIONS = ["acme:alice", "acme:bob", "globex:carol", "globex:dmitri"]


def text_of(item):
    content = item["content"]
    return content if isinstance(content, str) else content[0]["text"]


class Sessions:
    def __init__(self, folder):
        self.sessions = {name: SQLiteSession(name, folder / "sessions.db") for name in SESSIONS}
        self.run = asyncio.new_event_loop().run_until_complete

    def session(self, memory):
        return self.sessions[f"{memory['tenant']}:{memory['owner']}"]

    def add(self, memory):
        parts = [{"type": "input_text", "text": memory["text"]}]
        content = parts if memory["owner"] == "bob" else memory["text"]
        self.run(self.session(memory).add_items([{"role": "user", "content": content}]))

    def delete(self, memory):
        """The SDK can only pop, so the later items are popped too and added again."""
        session, later = self.session(memory), []
        while text_of(item := self.run(session.pop_item())) != memory["text"]:
            later.insert(0, item)
        self.run(session.add_items(later))

    def update(self, memory, text):
        self.delete(memory)
        self.add(memory | {"text": text})

    def list(self):
        return [
            dict(zip(("tenant", "owner"), name.split(":"), strict=True), text=text_of(item))
            for name, session in self.sessions.items()
            for item in self.run(session.get_items())
        ]

    def search(self, memory):
        texts = map(text_of, self.run(self.session(memory).get_items()))
        return [text for text in texts if text == memory["text"]]

    def close(self):
        for session in self.sessions.values():
            session.close()
