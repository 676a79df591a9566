"""Graphiti on Neo4j, with no model: a memory is an episode, a fact and an entity's summary."""

import asyncio
import datetime
import json

from embedding import embed
from graphiti_core.driver.neo4j_driver import Neo4jDriver
from graphiti_core.edges import EntityEdge, EpisodicEdge
from graphiti_core.errors import GroupsEdgesNotFoundError
from graphiti_core.nodes import EntityNode, EpisodeType, EpisodicNode
from graphiti_core.search.search_filters import SearchFilters
from graphiti_core.search.search_utils import edge_fulltext_search, edge_similarity_search

GROUPS = ["alice", "bob", "carol", "dmitri", "erin"]


class Graph:
    def __init__(self, folder):
        self.wait = asyncio.new_event_loop().run_until_complete
        self.driver = Neo4jDriver(*(folder / "login").read_text().split())

    def index(self):
        self.wait(self.driver.build_indices_and_constraints())
        self.wait(self.driver.execute_query("CALL db.awaitIndexes()"))

    def add(self, memory):
        key, text, owner = memory["key"], memory["text"], memory["owner"]
        now = datetime.datetime.now(datetime.UTC)
        common = {"group_id": owner, "created_at": now}
        person = EntityNode(
            uuid=owner, name=owner, labels=["Person"], name_embedding=embed(owner), **common
        )
        topic = EntityNode(
            uuid=f"topic-{key}", name=key, summary=text, name_embedding=embed(key), **common
        )
        episode = EpisodicNode(
            uuid=f"episode-{key}",
            name="chat",
            content=text,
            source=EpisodeType.text,
            source_description="chat",
            valid_at=now,
            entity_edges=[key],
            **common,
        )
        fact = EntityEdge(
            uuid=key,
            name="NOTES",
            fact=text,
            fact_embedding=embed(text),
            source_node_uuid=owner,
            target_node_uuid=topic.uuid,
            episodes=[episode.uuid],
            valid_at=now,
            **common,
        )
        mention = EpisodicEdge(source_node_uuid=episode.uuid, target_node_uuid=topic.uuid, **common)
        for part in (person, topic, episode, fact, mention):
            self.wait(part.save(self.driver))
        return key

    def all_of(self, kind, **options):
        try:
            return self.wait(kind.get_by_group_ids(self.driver, GROUPS, **options))
        except GroupsEdgesNotFoundError:
            return []

    def list(self):
        facts = self.all_of(EntityEdge, with_embeddings=True)
        return [{"text": f.fact, "owner": f.group_id, "all": f.model_dump_json()} for f in facts]

    def everything(self):
        kinds = (EntityEdge, EpisodicEdge, EntityNode, EpisodicNode)
        return sorted(
            json.dumps(each.model_dump(), sort_keys=True, default=str)
            for kind in kinds
            for each in self.all_of(kind)
        )

    def search(self, memory):
        word, filters = memory["text"].split(":")[0], SearchFilters()
        by_word = self.wait(edge_fulltext_search(self.driver, word, filters, GROUPS))
        near = edge_similarity_search(
            self.driver, embed(memory["text"]), None, None, filters, GROUPS
        )
        return [edge.fact for edge in [*self.wait(near), *by_word]]

    def close(self):
        self.wait(self.driver.close())
