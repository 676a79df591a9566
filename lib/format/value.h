/* One tree for JSON, msgpack, pickles and table rows, so that fields are found the same way in
 * all. Nodes live in an arena, and their strings may point into the bytes that were parsed.
 * Every function that takes a const node accepts NULL, so lookups can be chained. */
#pragma once
#include "base/arena.h"
#include "base/time.h"

typedef enum {
    MC_VALUE_NULL,
    MC_VALUE_BOOL,    /* `integer` */
    MC_VALUE_INTEGER, /* `integer` */
    MC_VALUE_REAL,    /* `real` */
    MC_VALUE_NUMBER,  /* `text`, as it was written */
    MC_VALUE_STRING,  /* `text`, decoded */
    MC_VALUE_BYTES,   /* `text`; for a msgpack extension, `integer` is its type plus 256 */
    MC_VALUE_ARRAY,
    MC_VALUE_OBJECT,
    MC_VALUE_NUMBERS, /* a long JSON array of numbers, left unparsed: `raw` and `count` */
} mc_value_type;

typedef struct mc_value mc_value;
struct mc_value {
    mc_value_type type;
    uint32_t count; /* of children */
    mc_str name;    /* within an object */
    mc_str text;
    mc_str raw;      /* its bytes in the source, for JSON and format/tree_edit.h */
    const char *key; /* for those too: where its name starts, or else where `raw` does */
    union {
        int64_t integer;
        double real;
        mc_value *last; /* child */
    };
    mc_value *first, *next; /* child, sibling */
};

// NOLINTBEGIN(bugprone-macro-parentheses): `child` is a name being declared
#define mc_value_each(child, parent)                                                               \
    for (const mc_value *child = mc_value_first(parent); child; child = child->next)
// NOLINTEND(bugprone-macro-parentheses)

mc_value *mc_value_new(mc_arena *arena, mc_value_type type);
/* A string, or null where `text` is unknown. */
mc_value *mc_value_new_string(mc_arena *arena, mc_str text);
/* Makes `child` the last child of `parent`, and returns it. A node has one parent: to share one,
 * add a copy of the struct. */
mc_value *mc_value_add(mc_value *parent, mc_str name, mc_value *child);

static inline const mc_value *mc_value_first(const mc_value *value)
{
    return value ? value->first : NULL;
}

static inline bool mc_value_is(const mc_value *value, mc_value_type type)
{
    return value && value->type == type;
}

/* Whether two scalars have the same type and content. */
bool mc_value_same(const mc_value *a, const mc_value *b);

/* Adds a copy of `member` to `object`, sharing its children, and returns the copy. */
mc_value *mc_value_share(mc_value *object, mc_str name, const mc_value *member, mc_arena *arena);
/* Adds a string, or null where `text` is unknown, and returns it. */
mc_value *mc_value_set(mc_value *object, const char *name, mc_str text, mc_arena *arena);

/* Whether `value` is an array that holds the string `text`. */
bool mc_value_has_string(const mc_value *value, const char *text);

/* The member `name`; of several, the last, which is the one that products see. */
const mc_value *mc_value_get(const mc_value *object, const char *name);
/* The member `name`, or failing that `other`. */
const mc_value *mc_value_get_either(const mc_value *object, const char *name, const char *other);
const mc_value *mc_value_find(const mc_value *object, mc_str name);
const mc_value *mc_value_at(const mc_value *array, size_t index);

/* The bytes of a string, of bytes or of a number as written; otherwise unknown. */
mc_str mc_value_str(const mc_value *value);
/* mc_value_str() of a member. */
mc_str mc_value_get_str(const mc_value *object, const char *name);
/* Any scalar as text; unknown for null, arrays and objects. */
mc_str mc_value_text(const mc_value *value, mc_arena *arena);

/* A boolean, any kind of number, or a string that is one. */
bool mc_value_integer(const mc_value *value, int64_t *integer);
bool mc_value_real(const mc_value *value, double *real);
int64_t mc_value_get_integer(const mc_value *object, const char *name, int64_t otherwise);

/* Date text or an epoch number; otherwise MC_TIME_NONE. */
mc_time mc_value_time(const mc_value *value);

/* An array of numbers as little-endian float32; otherwise unknown. */
mc_str mc_value_vector(const mc_value *value, mc_arena *arena);
