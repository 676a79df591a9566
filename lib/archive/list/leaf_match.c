#include "archive/list/leaf_match.h"
#include "store/leaves/layer.h"
#include "store/leaves/readings.h"

enum { DEEPEST_READING = 3 };

typedef struct {
    const mc_list_matcher *matcher;
    mc_str matched;
    GArray *hits;
    mc_readings *readings;
    int depth; /* of readings within readings */
    mc_text text;
} matching;

void mc_list_match_leaf(const mc_list_matcher *matcher, const mc_leaf *leaf, mc_text *text,
                        GArray *hits)
{
    guint had = hits->len;
    mc_text_set(text, leaf->value);
    mc_list_match_bytes(matcher, text, leaf->kind == MC_LEAF_BYTES, hits);
    if (hits->len == had && leaf->is_encoded && mc_list_matcher_has_short(matcher)) {
        mc_record alone = mc_record_blank(NULL);
        alone.text = leaf->value;
        mc_list_match_all(matcher, &alone, hits);
    }
}

static void take_leaf(const mc_leaf *leaf, void *data)
{
    matching *m = data;
    if (leaf->kind > MC_LEAF_DATA && leaf->kind != MC_LEAF_BYTES)
        return;
    bool may_hold = leaf->is_encoded || leaf->kind == MC_LEAF_BYTES ||
                    mc_list_may_lie_in(m->matcher, leaf->value);
    if (may_hold && !mc_str_equal(leaf->value, m->matched))
        mc_list_match_leaf(m->matcher, leaf, &m->text, m->hits);
    mc_readings_of(m->readings, leaf, !m->depth);
}

static void take_reading(mc_str place, mc_str bytes, bool is_wrapped, void *data)
{
    matching *m = data;
    if (!is_wrapped) {
        mc_list_match_leaf(m->matcher, &(mc_leaf){.value = bytes}, &m->text, m->hits);
    } else if (m->depth < DEEPEST_READING) {
        g_autoptr(mc_leaves) leaves = mc_leaves_new(take_leaf, m);
        m->depth++;
        mc_leaves_of(leaves, &(mc_value){.type = MC_VALUE_STRING, .text = bytes}, place);
        m->depth--;
    }
}

void mc_list_match_leaves(const mc_list_matcher *matcher, const mc_value *value, mc_str matched,
                          GArray *hits)
{
    matching m = {.matcher = matcher, .matched = matched, .hits = hits};
    g_autoptr(mc_leaves) leaves = mc_leaves_new(take_leaf, &m);
    m.readings = mc_readings_new(take_reading, &m);
    mc_leaves_of(leaves, value, MC_STR(""));
    mc_readings_finish(m.readings);
    mc_readings_free(m.readings);
    mc_text_clear(&m.text);
}

bool mc_list_may_match_name(const mc_list_matcher *matcher, mc_str name, mc_text *text,
                            GArray *hits)
{
    mc_str rest = name;
    if (!mc_layer_is_plain(name) || mc_next_encoded_run(&rest).len)
        return true;
    for (size_t i = 0; i < name.len; i++) {
        char c = name.ptr[i];
        if (c == '&' || c == '=' || c == '<' || c == '\\')
            return true;
    }
    if (!mc_list_may_lie_in(matcher, name))
        return false;
    mc_list_match_leaf(matcher, &(mc_leaf){.value = name}, text, g_array_set_size(hits, 0));
    return hits->len;
}

mc_hit mc_list_match_beside(const mc_list_matcher *matcher, const mc_record *record,
                            const mc_value *value)
{
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    mc_list_match_leaves(matcher, value, record->text, hits);
    for (guint i = 0; i < hits->len; i++) {
        mc_hit hit = g_array_index(hits, mc_hit, i);
        if ((hit.entry = mc_list_matcher_covering(matcher, hit.entry, record)))
            return hit;
    }
    return (mc_hit){0};
}
