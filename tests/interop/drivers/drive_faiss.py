"""LangChain's FAISS store, saved after every change."""

from datetime import datetime

from embedding import embed
from langchain_community.vectorstores import FAISS
from langchain_core.embeddings import Embeddings


class Embedder(Embeddings):
    def embed_documents(self, texts):
        return [embed(text) for text in texts]

    def embed_query(self, text):
        return embed(text)


class Faiss:
    def __init__(self, folder):
        self.folder, self.store = folder, None
        if (folder / "index.pkl").exists():
            self.store = FAISS.load_local(folder, Embedder(), allow_dangerous_deserialization=True)

    def add(self, memory):
        metadata = [{"user_id": memory["owner"], "at": datetime(2026, 3, 1), "tags": {"note"}}]
        if self.store:
            self.store.add_texts([memory["text"]], metadata)
        else:
            self.store = FAISS.from_texts([memory["text"]], Embedder(), metadata)
        self.store.save_local(self.folder)

    def list(self):
        found = self.store.get_by_ids([*self.store.index_to_docstore_id.values()])
        assert all(d.metadata["at"].year == 2026 and d.metadata["tags"] == {"note"} for d in found)
        return [{"text": d.page_content, "owner": d.metadata["user_id"]} for d in found]

    def search(self, memory):
        return [d.page_content for d in self.store.similarity_search(memory["text"], k=1)]

    def close(self):
        pass
