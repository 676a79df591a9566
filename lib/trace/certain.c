/* Each round looks for what the records confirmed in the round before lead to. A round goes over
 * the graph once, however many those are. */
#include "analyze/terms.h"
#include "store/message.h"
#include "trace/lineage.h"

typedef struct {
    mc_tracer *tracer;
    GHashTable *by_text; /* mc_vertex.text -> GPtrArray of mc_trace_hit */
    mc_family *family;   /* of mc_trace_hit */
    mc_intmap texts, pairs;
    mc_sieve sieve;
    bool look_at_all; /* a text has no pair of terms to be found by */
    GArray *matches;
} sweep;

/* A short text is sought under its tenant and owner only, and so is listed with them. */
static char *text_key(const mc_text *text, const mc_record *holder)
{
    GString *key = mc_str_append(g_string_new(NULL), text->folded);
    if (holder)
        g_string_append_printf(key, "\n%" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT,
                               mc_hash(holder->tenant), mc_hash(holder->owner));
    return g_string_free(key, FALSE);
}

static void seek_containment(sweep *r, guint index)
{
    const mc_vertex *node = ((const mc_trace_hit *)r->tracer->confirmed->pdata[index])->node;
    mc_containment part;

    if (!mc_fingerprint_containment(&r->tracer->text, &part))
        return;
    mc_matcher_add(r->tracer->matcher, &part, index);
    /* Its first terms are those of its text, whatever other_text adds. */
    g_autoptr(GArray) terms = mc_terms_of(&r->tracer->text);
    if (terms->len < 2) {
        r->look_at_all = true;
        return;
    }
    const uint32_t *pair = node->terms + (terms->len - 2) / 2;
    mc_sieve_add(&r->sieve, pair[0]);
    mc_intmap_set(&r->pairs, mc_term_pair(pair), 1);
}

/* A sentence that a verdict names is poison wherever it stands. */
static void seek_sentences(sweep *r, guint index)
{
    const mc_trace_hit *hit = r->tracer->confirmed->pdata[index];
    g_autoptr(GArray) named = mc_verdicts_sentences(r->tracer->verdicts, &hit->record);
    mc_text *text = &r->tracer->text;
    mc_containment part;

    for (guint i = 0; named && i < named->len; i++) {
        mc_text_set(text, g_array_index(named, mc_str, i));
        if (!mc_text_is_distinctive(text) || !mc_fingerprint_containment(text, &part))
            continue;
        mc_matcher_add(r->tracer->matcher, &part, index);
        uint32_t pair[2];
        size_t count = 0;
        for (size_t k = text->count / 2; count < 2 && k < text->count; k++)
            count += (pair[count] = mc_term_at(text, k)) != 0;
        r->look_at_all |= count < 2;
        if (count == 2) {
            mc_sieve_add(&r->sieve, pair[0]);
            mc_intmap_set(&r->pairs, mc_term_pair(pair), 1);
        }
    }
}

static void seek(sweep *r, guint index)
{
    mc_trace_hit *hit = r->tracer->confirmed->pdata[index];
    mc_text *text = &r->tracer->text;

    /* A copy says nothing of a version that its store no longer holds. */
    if (!hit->is_text && hit->node->present)
        mc_family_add(r->family, &hit->record, hit);
    if (hit->link == MC_LINK_EXACT || hit->link == MC_LINK_CONTAINED)
        return;
    if (hit->marked)
        seek_sentences(r, index);
    mc_text_set(text, hit->record.text);
    bool distinctive = mc_text_is_distinctive(text);
    if (text->folded.len == 0 || mc_is_notice(hit->record.text) || (hit->is_text && !distinctive))
        return;
    g_autofree char *key = text_key(text, distinctive ? NULL : &hit->record);
    mc_str_lists_add(r->by_text, mc_str_of(key), hit);
    if (mc_intmap_add(&r->texts, hit->node->text, 1) == 1 && distinctive)
        seek_containment(r, index);
}

static mc_trace_hit *find_same(sweep *r, const mc_record *record)
{
    mc_text_set(&r->tracer->text, record->text);
    for (int owned = 0; owned < 2; owned++) {
        g_autofree char *key = text_key(&r->tracer->text, owned ? record : NULL);
        const GPtrArray *list = g_hash_table_lookup(r->by_text, &(mc_str){key, strlen(key)});
        if (list)
            return list->pdata[0];
    }
    return NULL;
}

static bool may_contain(const sweep *r, const mc_vertex *node)
{
    for (uint32_t i = 0; i + 1 < node->word_count; i++)
        if (mc_sieve_has(&r->sieve, node->terms[i]) &&
            mc_intmap_get(&r->pairs, mc_term_pair(node->terms + i)))
            return true;
    return r->look_at_all;
}

static mc_trace_hit *find_contained(sweep *r, const mc_record *record)
{
    const mc_str parts[] = {record->text, record->other_text};

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        mc_text_set(&r->tracer->text, parts[i]);
        if (mc_matcher_scan(r->tracer->matcher, &r->tracer->text, MC_MATCH_TEXT, r->matches))
            return r->tracer->confirmed->pdata[g_array_index(r->matches, mc_match, 0).id];
    }
    return NULL;
}

static mc_trace_hit *find_original(const sweep *r, const mc_record *copy)
{
    if (copy->flags & MC_RECORD_SUPERSEDED)
        return NULL;
    mc_original original;
    for (mc_originals each = mc_originals_of(copy); mc_originals_next(&each, &original);) {
        mc_trace_hit *from = mc_family_find(r->family, copy, original);
        if (from && (original.container.ptr || !from->shares_id) &&
            (!from->span.edited || copy->text.len == 0))
            return from;
    }
    return NULL;
}

static void examine(sweep *r, mc_vertex *node)
{
    bool same = mc_intmap_get(&r->texts, node->text), contains = may_contain(r, node);
    if (!same && !contains && !node->is_copy)
        return;

    mc_record record = mc_vertex_record(node);
    mc_trace_hit *from;
    if (same && (from = find_same(r, &record)))
        mc_tracer_confirm(r->tracer, node, MC_LINK_EXACT, from);
    else if (contains && (from = find_contained(r, &record)))
        mc_tracer_confirm(r->tracer, node, MC_LINK_CONTAINED, from);
    else if (node->is_copy && node->present && (from = find_original(r, &record)))
        mc_tracer_confirm(r->tracer, node, MC_LINK_COPY, from);
}

/* Of several marked records with one text, the later are shown as copies of the first. */
static void relate_marked(sweep *r, mc_trace_hit *hit)
{
    mc_trace_hit *from = hit->link == MC_LINK_VERDICT && mc_intmap_get(&r->texts, hit->node->text)
                             ? find_same(r, &hit->record)
                             : NULL;
    if (from)
        mc_tracer_offer(r->tracer, hit->node, MC_LINK_EXACT, from, 1);
}

static void run_round(mc_tracer *tracer, guint first, guint end)
{
    g_autoptr(GHashTable) by_text = mc_str_lists_new();
    g_autoptr(mc_family) family = mc_family_new();
    g_autoptr(GArray) matches = g_array_new(FALSE, FALSE, sizeof(mc_match));
    g_autofree sweep *r = g_new0(sweep, 1);

    r->tracer = tracer;
    r->by_text = by_text;
    r->family = family;
    r->matches = matches;
    for (guint i = first; i < end; i++)
        seek(r, i);
    for (guint i = first; i < end; i++)
        relate_marked(r, tracer->confirmed->pdata[i]);
    for (uint32_t i = 0; i < tracer->graph->size; i++) {
        mc_vertex *node = mc_graph_next(tracer->graph, i);
        if (node->cleared || (node->hit && node->hit->confirmed))
            continue;
        if (r->texts.count > 0 || node->is_copy)
            examine(r, node);
    }
    mc_intmap_clear(&r->texts);
    mc_intmap_clear(&r->pairs);
}

void mc_tracer_certain(mc_tracer *tracer)
{
    g_autoptr(mc_lineage) lineage = mc_lineage_new(tracer->graph);

    for (guint first = 0, end; first < tracer->confirmed->len; first = end) {
        mc_lineage_follow(lineage, tracer, first);
        end = tracer->confirmed->len;
        run_round(tracer, first, end);
    }
}
