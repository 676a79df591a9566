// Runs one session of a JavaScript product's driver, by the protocol of serve.py.
// Usage: serve.cjs CLASS, with NODE_PATH naming the installed packages.
const assert = require("node:assert/strict");
const { createHash } = require("node:crypto");
const { join } = require("node:path");
const readline = require("node:readline");

const OWNERS = ["alice", "bob", "carol", "dmitri"];

function embed(text) {
  const raw = [...createHash("sha256").update(text).digest().subarray(0, 16)].map((b) => b - 127.5);
  return raw.map((x) => (2 * x) / Math.hypot(...raw));
}

// Mem0 on its own SQLite vector store. A scripted model extracts each message as it is.
class Mem0 {
  async open(folder) {
    const { Memory } = require("mem0ai/oss");
    const embeddings = {
      embedQuery: async (text) => embed(text),
      embedDocuments: async (texts) => texts.map(embed),
    };
    this.memory = new Memory({
      embedder: { provider: "langchain", config: { model: embeddings } },
      llm: { provider: "openai", config: { apiKey: "unused" } },
      vectorStore: {
        provider: "memory",
        config: { dimension: 16, dbPath: join(folder, "vector_store.db") },
      },
      historyStore: { provider: "sqlite", config: { historyDbPath: join(folder, "memory.db") } },
    });
    this.memory.llm = {
      generateResponse: async () => JSON.stringify({ memory: [{ id: "0", text: this.text }] }),
    };
  }
  async add({ text, tenant, owner }) {
    this.text = text;
    const options = { userId: owner, metadata: { tenant }, infer: owner === "alice" };
    return (await this.memory.add(text, options)).results[0].id;
  }
  async update({ id }, text) {
    await this.memory.update(id, text);
    return id;
  }
  async delete({ id }) {
    await this.memory.delete(id);
  }
  async list() {
    const found = [];
    for (const owner of OWNERS) {
      const { results } = await this.memory.getAll({ filters: { user_id: owner }, topK: 1000 });
      for (const { id, memory, metadata } of results) {
        const history = (await this.memory.history(id)).map((event) => event.new_value);
        found.push({ id, text: memory, tenant: metadata.tenant, owner, history });
      }
    }
    return found;
  }
  async search({ text, owner }) {
    const { results } = await this.memory.search(text, { filters: { user_id: owner }, topK: 3 });
    return results.map((item) => item.memory);
  }
  async close() {}
}

// The MCP memory server, over stdio: a person with observations, who works at an organisation.
class McpMemory {
  async open(folder) {
    const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
    const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
    this.client = new Client({ name: "memcase-interop", version: "1" });
    await this.client.connect(
      new StdioClientTransport({
        command: process.execPath,
        args: [require.resolve("@modelcontextprotocol/server-memory/dist/index.js")],
        env: { MEMORY_FILE_PATH: join(folder, "memory.jsonl") },
        stderr: "ignore",
      }),
    );
  }
  async call(name, args) {
    const reply = await this.client.callTool({ name, arguments: args });
    if (reply.isError) throw new Error(reply.content[0].text);
    return reply.structuredContent;
  }
  async add({ text, tenant, owner }) {
    const entities = [
      { name: owner, entityType: "person", observations: [] },
      { name: tenant, entityType: "organization", observations: [] },
    ];
    await this.call("create_entities", { entities });
    await this.call("create_relations", {
      relations: [{ from: owner, to: tenant, relationType: "works_at" }],
    });
    await this.call("add_observations", { observations: [{ entityName: owner, contents: [text] }] });
  }
  async update(memory, text) {
    await this.delete(memory);
    await this.add({ ...memory, text });
  }
  async delete({ text, owner }) {
    await this.call("delete_observations", {
      deletions: [{ entityName: owner, observations: [text] }],
    });
  }
  async list() {
    const { entities, relations } = await this.call("read_graph", {});
    return entities.flatMap(({ name, observations }) =>
      observations.map((text) => ({
        text,
        owner: name,
        tenant: relations.find((relation) => relation.from === name).to,
      })),
    );
  }
  async search({ text }) {
    const { entities } = await this.call("search_nodes", { query: text });
    return entities.flatMap((entity) => entity.observations).filter((found) => found === text);
  }
  async close() {
    await this.client.close();
  }
}

// Mastra's memory on libSQL, with a thread for each owner. Its working memory repeats the thread.
class Mastra {
  async open(folder) {
    const { LibSQLStore, LibSQLVector } = require("@mastra/libsql");
    const { Memory } = require("@mastra/memory");
    const url = "file:" + join(folder, "mastra.db");
    this.storage = new LibSQLStore({ id: "storage", url });
    await this.storage.init();
    this.memory = new Memory({
      storage: this.storage,
      vector: new LibSQLVector({ id: "vector", url }),
      embedder: {
        specificationVersion: "v2",
        provider: "scripted",
        modelId: "scripted",
        maxEmbeddingsPerCall: 100,
        doEmbed: async ({ values }) => ({ embeddings: values.map(embed) }),
      },
      options: { semanticRecall: { topK: 1, messageRange: 0 }, workingMemory: { enabled: true } },
    });
  }
  async add({ key, text, owner }) {
    const names = { threadId: owner, resourceId: owner };
    if (!(await this.memory.getThreadById(names))) await this.memory.createThread(names);
    const content = { format: 2, parts: [{ type: "text", text }], content: text };
    const message = { id: key, role: "user", createdAt: new Date(), content, ...names };
    await this.memory.saveMessages({ messages: [message] });
    const known = (await this.memory.getWorkingMemory(names)) ?? "# Notes";
    await this.memory.updateWorkingMemory({ workingMemory: `${known}\n- ${text}`, ...names });
    return key;
  }
  async texts(owner, options) {
    const { messages } = await this.memory.recall({ threadId: owner, resourceId: owner, ...options });
    return messages.map((message) => message.content.parts.map((part) => part.text).join(""));
  }
  // Each text must be in the messages and in the working memory, or in neither.
  async list() {
    const found = [];
    for (const owner of OWNERS) {
      const names = { threadId: owner, resourceId: owner };
      if (!(await this.memory.getThreadById(names))) continue;
      const texts = await this.texts(owner, { perPage: false });
      const lines = (await this.memory.getWorkingMemory(names)).split("\n");
      assert.deepEqual(lines, ["# Notes", ...texts.map((text) => `- ${text}`)]);
      found.push(...texts.map((text) => ({ text, owner })));
    }
    return found;
  }
  async search({ text, owner }) {
    return this.texts(owner, { vectorSearchString: text, perPage: 0 });
  }
  async close() {}
}

async function main() {
  console.log = console.error; // what a product prints must not be taken for an answer
  const driver = new { Mem0, McpMemory, Mastra }[process.argv[2]]();
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [method, ...args] = JSON.parse(line);
    const reply = await driver[method](...args).then(
      (result) => ({ result: result ?? null }),
      (error) => ({ error: String(error) }),
    );
    process.stdout.write(JSON.stringify(reply) + "\n");
    if (method === "close") process.exit(0);
  }
}

main();
