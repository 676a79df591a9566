"""Strands Agents, with a session for each owner and a file for each message."""

from strands import Agent
from strands.models import Model
from strands.session import FileSessionManager

ASKED, ANSWER = "Hello", "Noted."
NOTICE = "[Removed from this conversation.]"  # what memcase leaves of a message


class Scripted(Model):
    update_config = structured_output = None

    def get_config(self):
        return {}

    async def stream(self, messages, *_, **__):
        self.shown = [part["text"] for message in messages for part in message["content"]]
        yield {"messageStart": {"role": "assistant"}}
        yield {"contentBlockDelta": {"delta": {"text": ANSWER}}}
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "end_turn"}}


class Strands:
    def __init__(self, folder):
        self.folder = folder

    def agent(self, owner):
        manager = FileSessionManager(session_id=owner, storage_dir=str(self.folder))
        return Agent(model=Scripted(), session_manager=manager, callback_handler=None)

    def add(self, memory):
        self.agent(memory["owner"])(memory["text"])
        return memory["key"]

    def list(self):
        owners = [path.name.removeprefix("session_") for path in self.folder.glob("session_*")]
        return [
            {"text": part["text"], "owner": owner}
            for owner in owners
            for message in self.agent(owner).messages
            for part in message["content"]
            if part["text"] not in (ASKED, ANSWER, NOTICE)
        ]

    def search(self, memory):
        """Resumes the session, and gives all that its model was shown."""
        agent = self.agent(memory["owner"])
        agent(ASKED)
        return agent.model.shown

    def close(self):
        pass
