/* The values of YAML, TOML, XML or front matter, each with its place in the tree and in the text.
 * Where such a file is read as plain text, its outline tells a repair what it must keep. */
#pragma once
#include "base/arena.h"
#include "format/textfile.h"

typedef enum { MC_SYNTAX_NONE, MC_SYNTAX_YAML, MC_SYNTAX_TOML, MC_SYNTAX_XML } mc_syntax;
typedef enum { MC_NODE_SCALAR, MC_NODE_LIST, MC_NODE_MAP } mc_node_kind;

/* An element of XML is a list of its attributes, texts and elements. An alias of YAML is a scalar,
 * and is never expanded. */
typedef struct mc_node {
    mc_node_kind kind;
    struct mc_node *parent, *first, *last, *next;
    unsigned depth;
    mc_str name;
    mc_str span;              /* with its key or tags; of a TOML table, unknown */
    mc_str raw;               /* a scalar as written, with its quotes */
    mc_str inner;             /* the part of `raw` that is content */
    mc_str value;             /* decoded; in TOML, `inner` */
    char style;               /* its quote; '|' if it has lines of its own or is CDATA; or 0 */
    bool is_flow, has_anchor; /* in YAML */
    uint8_t marks;            /* 0, for the caller's use */
} mc_node;

typedef struct {
    mc_syntax syntax;
    bool is_front_matter;
    bool parses, is_too_deep;
    bool ends_early;    /* it does not parse, but is the start of what would */
    bool is_part;       /* of a file, so that its aliases and entities may be defined elsewhere */
    bool lacks_entity;  /* see MC_LACKS_ENTITY */
    mc_str text;        /* the part of the file that has this syntax */
    mc_node *root;      /* a list of the documents or root elements */
    GPtrArray *scalars; /* of mc_node, in the order of the text */
    GArray *comments;   /* of mc_str, likewise, with their marks; none in TOML */
    mc_arena *arena;
} mc_outline;

#define MC_LACKS_ENTITY                                                                            \
    "an entity of the XML lies outside the file or expands past the limit, and was not read"

/* By the file's name, or else by how it starts. */
mc_syntax mc_syntax_of_file(const char *path, mc_str head);

/* Points into `text`. */
mc_outline *mc_outline_parse(mc_syntax syntax, mc_str text, bool is_part);

/* NULL unless the file can be read, and may have an outline by its name or first line. */
mc_textfile *mc_outline_open_file(const char *path);

/* Points into `text`. NULL for a file of another kind. */
mc_outline *mc_outline_of(const char *path, mc_str text);
void mc_outline_free(mc_outline *outline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_outline, mc_outline_free)

/* "YAML" or "XML" if the file is the start of such a document, and no template; otherwise NULL. */
const char *mc_outline_cut_short(const char *path);

/* "YAML", "front matter" and so on. */
const char *mc_outline_name(const mc_outline *outline);

/* Whether it parses, and is more than one scalar, as any prose is to YAML. */
bool mc_outline_has_structure(const mc_outline *outline);

/* The scalars that overlap or touch `part` of the text; their number goes to `count`. */
mc_node **mc_outline_scalars_in(const mc_outline *outline, mc_str part, size_t *count);
