/* What reader.c and fields.c remember during one read. Private to lib/store. */
#pragma once
#include "store/reader.h"

enum { MC_NAME_CACHE_SIZE = 256, MC_CACHED_NAME_SIZE = 30 };

struct mc_reader_state {
    mc_sink sink;
    mc_key_test wanted; /* NULL unless the store is skimmed */
    void *data;
    bool stopped; /* by the sink, or by cancellation */
    uint64_t emitted;
    mc_tally *keys;
    mc_tally *noted;    /* container, field and place, for store->fields */
    GString *container; /* the latest one noted, and which fields it has */
    unsigned container_fields;
    GHashTable *text_names;    /* unknown names that have held a record's text */
    bool *map_used;            /* for each rule of the store's map */
    mc_date_order shown_order; /* by the first date that can be read only one way */
    bool sought_order;
    /* Reads the store once more to learn that order, and sets the reader's `dates` if it shows. */
    void (*seek_order)(mc_reader *reader);
    bool said_time_trouble[MC_FIELD_COUNT];
    struct {
        char name[MC_CACHED_NAME_SIZE];
        uint8_t len;
        const struct mc_name_sense *meaning;
    } names[MC_NAME_CACHE_SIZE];
};

/* Records that `where` was taken for `field`, once. */
void mc_reader_note(mc_reader *reader, mc_str container, mc_field field, mc_str where);

/* Sets one field of `record` from `value`, which may be NULL. `name` is the native field's. */
void mc_fields_set(mc_reader *reader, mc_record *record, mc_field field, const mc_value *value,
                   mc_str name);

/* The rule of the store's map for `field` in `container`, or NULL. */
const mc_map_rule *mc_reader_rule(const mc_reader *reader, mc_str container, mc_field field);
/* What `rule` names in `payload`, before any part is taken. */
const mc_value *mc_reader_lookup(mc_reader *reader, const mc_map_rule *rule,
                                 const mc_value *payload);
