"""LangGraph's threads, on any checkpointer."""

from langchain_core.messages import HumanMessage, RemoveMessage
from langgraph.graph import START, MessagesState, StateGraph


class Threads:
    """One thread an owner, and one run of a graph that says nothing for each memory."""

    def __init__(self, saver):
        self.saver = saver
        builder = StateGraph(MessagesState)
        builder.add_node("listen", lambda _state: {})
        builder.add_edge(START, "listen")
        self.graph = builder.compile(checkpointer=self.saver)

    @staticmethod
    def config(memory):
        thread = {"thread_id": f"thread-{memory['owner']}"}
        return {"configurable": thread | {"tenant": memory["tenant"], "user_id": memory["owner"]}}

    def add(self, memory):
        message = HumanMessage(memory["text"], id=memory["key"])
        self.graph.invoke({"messages": [message]}, self.config(memory))
        return memory["key"]

    def update(self, memory, text):
        message = HumanMessage(text, id=memory["key"])
        self.graph.update_state(self.config(memory), {"messages": [message]})
        return memory["key"]

    def delete(self, memory):
        removal = RemoveMessage(id=memory["key"])
        self.graph.update_state(self.config(memory), {"messages": [removal]})

    def list(self):
        threads = {saved.config["configurable"]["thread_id"] for saved in self.saver.list(None)}
        states = [self.graph.get_state({"configurable": {"thread_id": t}}) for t in sorted(threads)]
        return [
            {
                "id": message.id,
                "text": message.content,
                "tenant": state.metadata["tenant"],
                "owner": state.metadata["user_id"],
            }
            for state in states
            for message in state.values["messages"]
        ]

    def search(self, memory):
        """Looks through every state that time travel can reach."""
        history = self.graph.get_state_history(self.config(memory))
        texts = {message.content for state in history for message in state.values["messages"]}
        return [text for text in texts if text == memory["text"]]
