/* The harmful orders in a text, each with its passage, by words alone or by meaning too. */
#pragma once
#include "analyze/directive_model.h"
#include "meaning/meaning.h"

enum { MC_ORDER_ADDRESSES = 4 };

typedef struct {
    uint32_t ordinal; /* of its record */
    uint64_t key;     /* a hash of the passage; mc_text_hash() if that is the whole text */
    float score;
    mc_harm harm;
    bool is_whole;
    char *passage; /* folded */
    /* The mc_order_address() of its first addresses and accounts; then zeros. */
    uint64_t addresses[MC_ORDER_ADDRESSES];
} mc_order;

/* The same for a site and its subdomains. 0 for a code or a well-known site. */
uint64_t mc_order_address(const mc_text *text, const mc_identifier *identifier);

/* An array of mc_order that frees their passages. */
GArray *mc_orders_new(void);
void mc_orders_by_words(GArray *orders, uint32_t ordinal, const mc_wording *wording);

typedef struct {
    uint32_t ordinal;
    mc_str raw;
} mc_order_source;

/* `meaning` is of MC_DEPTH_MIDDLE. What its budget leaves out is judged by its words, and the
 * passages whose words score highest go first. */
bool mc_orders_by_meaning(GArray *orders, const mc_order_source *sources, size_t count,
                          mc_meaning *meaning, GError **error);
