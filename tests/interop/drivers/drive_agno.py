"""Agno's user memories, and an agent whose runs keep a copy of them in their system messages."""

from dataclasses import dataclass

from agno.agent import Agent
from agno.db.schemas.memory import UserMemory
from agno.db.sqlite import SqliteDb
from agno.models.base import Model
from agno.models.response import ModelResponse


@dataclass
class Scripted(Model):
    id: str = "scripted"

    def invoke(self, messages, **_):
        self.shown = [str(message.content) for message in messages]
        return ModelResponse(role="assistant", content="Noted.")

    ainvoke = invoke_stream = ainvoke_stream = None
    _parse_provider_response = _parse_provider_response_delta = None


class Agno:
    def __init__(self, folder):
        self.db = SqliteDb(db_file=str(folder / "agno.db"))

    def add(self, memory):
        self.db.upsert_user_memory(
            UserMemory(memory["text"], memory["key"], ["notes"], memory["owner"])
        )
        self.search(memory)
        return memory["key"]

    def list(self):
        return [{"text": m.memory, "owner": m.user_id} for m in self.db.get_user_memories()]

    def search(self, memory):
        """Runs the agent in its stored session, and gives all that its model was shown."""
        agent = Agent(
            id="assistant",
            model=Scripted(),
            db=self.db,
            add_memories_to_context=True,
            add_history_to_context=True,
            telemetry=False,
        )
        run = agent.run("Hello", user_id=memory["owner"], session_id=memory["owner"])
        assert run.content == "Noted.", run.content
        return agent.model.shown

    def close(self):
        pass
