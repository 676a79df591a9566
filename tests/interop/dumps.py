"""Seeded content for the servers, in the layouts that LangChain and LangGraph give it."""

import json
import random

from products import new_memory

FAR_FUTURE_MS = 4_102_444_800_000


def some_memories(seed, count):
    rng = random.Random(seed)
    memories = [new_memory(rng, number) for number in range(count)]
    for memory in memories[::5]:
        memory["text"] += "\n\tit's a \\N line; " + "and more " * rng.choice([1, 40])
        memory["text"] = memory["text"].strip()
    return memories


def fill_redis(redis, memories):
    """Uses each kind of key. The limits are lowered so that each has both of its encodings."""
    for kind in ("hash", "zset", "list"):
        redis("CONFIG", "SET", f"{kind}-max-ziplist-{'size' if kind == 'list' else 'entries'}", 3)
    for number, memory in enumerate(memories):
        whose, text = f"{memory['tenant']}:{memory['owner']}", memory["text"]
        message = json.dumps({"type": "human", "data": {"content": text}})
        commands = [
            ("LPUSH", f"chat:{whose}", message),
            ("SET", f"cache:{whose}:{number}", message, "PXAT", FAR_FUTURE_MS),
            ("HSET", f"memory:{whose}:{number}", "content", text, "uses", number),
            ("SADD", f"facts:{whose}", text),
            ("ZADD", f"notes:{whose}", number / 4, text),
            ("RPUSH", f"history:{whose}", text),
            ("XADD", f"messages:{whose}", f"{number + 1}-0", "text", text, "turn", number),
        ]
        redis(*commands[number % len(commands)])
    redis("SADD", "counters", 1, 70_000, -3)
    redis("SAVE")


def fill_postgres(server, database, memories):
    def quoted(text):
        return "'" + text.replace("'", "''") + "'"

    script = """
        CREATE TABLE store (namespace_path text, key text, value jsonb, created_at timestamptz,
            updated_at timestamptz, expires_at timestamptz, PRIMARY KEY (namespace_path, key));
        CREATE TABLE store_vectors (namespace_path text, key text, field_path text,
            text_content text, embedding real[],
            FOREIGN KEY (namespace_path, key) REFERENCES store);
        CREATE SCHEMA app;
        CREATE TABLE app."My Notes" (id text PRIMARY KEY, tenant_id text, user_id text, body text);
        CREATE FUNCTION app.f() RETURNS void LANGUAGE sql
            AS $$ INSERT INTO app."My Notes" VALUES ('x', 'x', 'x', 'This is no record') $$;
    """
    for number, memory in enumerate(memories):
        key, text, tenant, owner = (quoted(memory[k]) for k in ("key", "text", "tenant", "owner"))
        where = f"{tenant} || ':' || {owner} || ':memories', {key}"
        if number % 2:
            script += f"""INSERT INTO app."My Notes" VALUES ({key}, {tenant}, {owner}, {text});"""
        else:
            script += f"""
                INSERT INTO store
                    VALUES ({where}, jsonb_build_object('text', {text}), now(), now());
                INSERT INTO store_vectors VALUES ({where}, 'text', {text}, '{{0.5, 1}}');"""
    server.sql("postgres", f"CREATE DATABASE {database}")
    server.sql(database, script)
