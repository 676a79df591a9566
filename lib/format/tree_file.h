/* A file of YAML, XML or msgpack as a tree of values, whose children can go and come back while
 * all other bytes stay. Each value has its `key` and `raw`, which give mc_json_member_bytes(). */
#pragma once
#include "base/error.h"
#include "format/splice.h"

/* One child of a list or map that is being changed. */
typedef struct {
    const mc_value *old; /* NULL for a new one */
    mc_str lead;         /* of a new or changed one */
    mc_str bytes;        /* unknown if it goes */
} mc_tree_part;

/* How the lead of a value at the top of a file starts. */
#define MC_LEAD_TOP 'd'

typedef struct {
    /* The list of the file's documents, whose `raw` is all of `text`; or NULL. Sets `damage` if
     * that is not all there is to read. */
    const mc_value *(*parse)(mc_str text, mc_arena *arena, GError **damage);
    /* A value's lead is what its bytes do not say, and is needed to read them alone or put them
     * back: a letter for the kind of place, and then such as its indentation. */
    mc_str (*lead_of)(const mc_value *root, const mc_value *value, bool is_top);
    /* NULL unless `*bytes` are one value. They are moved to where it points. */
    const mc_value *(*parse_part)(mc_str lead, mc_str *bytes, mc_arena *arena);
    /* Appends the bytes of `parent` with these mc_tree_part as its children. */
    void (*join)(const mc_value *root, const mc_value *parent, const GArray *parts, GString *out);
    /* Appends the `bytes` of a parsed part with new texts. `edits` maps nodes to mc_node_edit. */
    void (*edit)(mc_str bytes, const mc_value *part, GHashTable *edits, GString *out);
    /* Optional. Whether the value may change but not go, and whether it is a comment. */
    bool (*is_fixed)(const mc_value *value);
    bool (*is_comment)(const mc_value *value);
} mc_tree_syntax;

extern const mc_tree_syntax mc_yaml_syntax, mc_xml_syntax, mc_msgpack_syntax;

/* By the name of its format; NULL for any other. */
static inline const mc_tree_syntax *mc_tree_syntax_named(const char *format)
{
    return strcmp(format, "yaml") == 0      ? &mc_yaml_syntax
           : strcmp(format, "xml") == 0     ? &mc_xml_syntax
           : strcmp(format, "msgpack") == 0 ? &mc_msgpack_syntax
                                            : NULL;
}

/* Whether `native` is the lines of YAML or XML that release 0.1.0 took for a record of Markdown.
 * What it took out must still go back. */
static inline bool mc_tree_native_is_lines(mc_str native)
{
    return native.len && !memchr(native.ptr, '\0', native.len);
}

/* Whether a file of `size` bytes that starts so may be msgpack: one list or map, or a run of them,
 * each bare or after its length as a varint or as four bytes in either order. */
bool mc_msgpack_may_be_file(mc_str head, uint64_t size);

static inline bool mc_tree_is_comment(const mc_tree_syntax *syntax, const mc_value *value)
{
    return syntax->is_comment && syntax->is_comment(value);
}
