/* Records in JSON of any shape.
 *
 * An object with a text of its own is one record. Anything else is looked into, and what lies
 * within inherits its tenant, owner and times. The way down to a record is its slot: a run of
 * steps, each a member's name or an element's id, and each ended by MC_STEP_END. A record's
 * `native` is its bytes, after its slot and a NUL where it has a slot. Those of a title
 * (store/title.h) are its quoted name and a colon, and those of a pair's value are the whole pair.
 */
#pragma once
#include "base/intmap.h"
#include "format/tree_file.h"
#include "importers/kit/text_store.h"

/* A knowledge graph as one document. It is read as any other, but for its relations. */
#define MC_FORMAT_GRAPH_JSON "graph-json"

/* "Wren works_at Lantern Works", for an object with `from`, `relationType` and `to`. */
mc_str mc_relation_text(const mc_value *relation, mc_arena *arena);

#define MC_STEP_END '\x1f'

/* Emits the records in `value`, the `index`th at the top of `file`, which starts at `offset`.
 * `alone` says that the file is a document rather than a run of lines. `references` are those of
 * the whole file (referrers.h), or NULL. */
bool mc_document_read(mc_reader *reader, const mc_file *file, const mc_tally *references,
                      const mc_value *value, size_t index, uint64_t offset, bool alone,
                      GError **error);

/* The same for all the documents of a file in another syntax. The first has the empty slot. */
bool mc_document_read_tree(mc_reader *reader, const mc_file *file, const mc_tree_syntax *syntax,
                           const mc_value *root, GError **error);

/* Appends the step from a parent to `child`, its `index`th. */
void mc_document_step(GString *slot, const mc_value *child, size_t index);

/* Finds whole values in `text`, one after another, passing over damage. */
typedef struct {
    mc_str rest;
    size_t patience;    /* bytes that may still be read in vain */
    const char *damage; /* where the first that was passed over starts, or NULL */
    GError *cause;      /* of that */
} mc_salvage;

mc_salvage mc_salvage_of(mc_str text);
/* The next object or array; NULL at the end. */
const mc_value *mc_salvage_next(mc_salvage *salvage, mc_arena *arena);
void mc_salvage_clear(mc_salvage *salvage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_salvage, mc_salvage_clear)

/* Hooks of the importers of JSON and JSON Lines. */
bool mc_document_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error);
bool mc_document_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                        GError **error);

bool mc_document_assign(const mc_record *record, mc_str owner, GString *native, GError **error);

/* Whether a file is JSON or JSON Lines, so that CSV does not bid for it. */
bool mc_json_claims(const mc_source *source);
/* The same for YAML, XML and msgpack. */
bool mc_tree_claims(const mc_source *source);
