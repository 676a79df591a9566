"""Google's Agent Development Kit. A memory is an event that also sets a key of the user's state,
and is copied to the memory service."""

import asyncio

from google.adk.events import Event, EventActions
from google.adk.memory import SqliteMemoryService
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai.types import Content, Part

NOTICE = "[Removed from this conversation.]"  # what memcase leaves of an event


def text_of(content):
    return "".join(p.text for p in content.parts if p.text != NOTICE) if content else ""


class Adk:
    def __init__(self, folder):
        self.run = asyncio.new_event_loop().run_until_complete
        self.sessions = SqliteSessionService(str(folder / "session.db"))
        self.memory = SqliteMemoryService(folder / "memory.db")

    def session(self, owner):
        names = {"app_name": "assistant", "user_id": owner, "session_id": owner}
        found = self.run(self.sessions.get_session(**names))
        return found or self.run(self.sessions.create_session(**names))

    def add(self, memory):
        session = self.session(memory["owner"])
        event = Event(
            author="user",
            content=Content(role="user", parts=[Part(text=memory["text"])]),
            actions=EventActions(state_delta={"user:" + memory["key"]: memory["text"]}),
        )
        self.run(self.sessions.append_event(session, event))
        self.run(self.memory.add_session_to_memory(session))
        return event.id

    def list(self):
        """Each text must be in the events and in the state, or in neither."""
        found = []
        for listed in self.run(self.sessions.list_sessions(app_name="assistant")).sessions:
            session = self.session(listed.user_id)
            texts = [text_of(event.content) for event in session.events]
            assert sorted(filter(None, texts)) == sorted(filter(None, session.state.values()))
            found += [{"text": text, "owner": session.user_id} for text in texts if text]
        return found

    def search(self, memory):
        word = memory["text"].split(":")[0]
        asked = self.memory.search_memory(app_name="assistant", user_id=memory["owner"], query=word)
        return [text_of(entry.content) for entry in self.run(asked).memories]

    def close(self):
        self.run(self.memory.close())
