"""A LlamaIndex VectorStoreIndex on the default JSON stores, persisted after every change."""

from embedding import embed
from llama_index.core import Document, StorageContext, VectorStoreIndex, load_index_from_storage
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.node_parser import SentenceSplitter


class Embedder(BaseEmbedding):
    def _get_text_embedding(self, text):
        return embed(text)

    def _get_query_embedding(self, query):
        return embed(query)

    async def _aget_query_embedding(self, query):
        return embed(query)


class Index:
    def __init__(self, folder):
        self.folder = str(folder)
        splitter = SentenceSplitter(tokenizer=str.split)
        options = {"embed_model": Embedder(), "transformations": [splitter]}
        if (folder / "docstore.json").exists():
            storage = StorageContext.from_defaults(persist_dir=self.folder)
            self.index = load_index_from_storage(storage, **options)
        else:
            self.index = VectorStoreIndex([], **options)

    @staticmethod
    def document(memory, text):
        metadata = {"tenant": memory["tenant"], "user_id": memory["owner"]}
        return Document(
            id_=memory["key"],
            text=text,
            metadata=metadata,
            excluded_embed_metadata_keys=[*metadata],
        )

    def add(self, memory):
        self.index.insert(self.document(memory, memory["text"]))
        self.index.storage_context.persist(self.folder)

    def update(self, memory, text):
        self.index.update_ref_doc(self.document(memory, text))
        self.index.storage_context.persist(self.folder)

    def delete(self, memory):
        self.index.delete_ref_doc(memory["key"])
        self.index.storage_context.persist(self.folder)

    def list(self):
        nodes = self.index.docstore.get_nodes([*self.index.index_struct.nodes_dict.values()])
        return [
            {
                "id": node.node_id,
                "text": node.text,
                "tenant": node.metadata["tenant"],
                "owner": node.metadata["user_id"],
                "document": self.index.docstore.get_ref_doc_info(node.ref_doc_id).node_ids,
            }
            for node in nodes
        ]

    def search(self, memory):
        found = self.index.as_retriever(similarity_top_k=3).retrieve(memory["text"])
        return [node.text for node in found]

    def close(self):
        pass
