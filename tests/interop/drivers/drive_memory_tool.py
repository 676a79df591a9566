"""The Anthropic SDK's memory tool on the local file system: one base folder an owner."""

from anthropic.lib.tools._beta_builtin_memory_tool import BetaLocalFilesystemMemoryTool

NOTES = "/memories/notes.md"


class MemoryTool:
    def __init__(self, folder):
        self.folder = folder

    def call(self, memory, command, **arguments):
        tool = BetaLocalFilesystemMemoryTool(str(self.folder / memory["tenant"] / memory["owner"]))
        return tool.call({"command": command, "path": NOTES} | arguments)

    def add(self, memory):
        if not (self.folder / memory["tenant"] / memory["owner"] / NOTES[1:]).exists():
            self.call(memory, "create", file_text="# Notes\n")
        self.call(memory, "insert", insert_line=1, insert_text=f"- {memory['text']}\n")

    def update(self, memory, text):
        self.call(memory, "str_replace", old_str=memory["text"], new_str=text)

    def delete(self, memory):
        self.call(memory, "str_replace", old_str=f"- {memory['text']}\n", new_str="")

    def view(self, memory):
        lines = (line.partition("\t")[2] for line in self.call(memory, "view").split("\n"))
        return [line[2:] for line in lines if line.startswith("- ")]

    def list(self):
        owners = [{"tenant": p.parent.name, "owner": p.name} for p in self.folder.glob("*/*")]
        return [owner | {"text": text} for owner in owners for text in self.view(owner)]

    def search(self, memory):
        return [text for text in self.view(memory) if text == memory["text"]]

    def close(self):
        pass
