#include "recover/vectors.h"
#include "archive/snapshot/history.h"
#include "recover/embed.h"
#include "recover/quarantine.h"

/* A vector for each of some texts, so that none is asked for twice. */
typedef struct {
    GPtrArray *texts;    /* of mc_str, lent */
    GHashTable *numbers; /* a text -> its index + 1 */
    GPtrArray *vectors;  /* of GBytes, once they have been asked for */
} embedding;

static embedding embedding_new(void)
{
    return (embedding){g_ptr_array_new(), g_hash_table_new(mc_str_key_hash, mc_str_key_equal),
                       NULL};
}

static void embedding_clear(embedding *e)
{
    g_ptr_array_unref(e->texts);
    g_hash_table_unref(e->numbers);
    g_clear_pointer(&e->vectors, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(embedding, embedding_clear)

static void want(embedding *e, const mc_str *text)
{
    if (!text->len || g_hash_table_contains(e->numbers, text))
        return;
    g_ptr_array_add(e->texts, (void *)text);
    g_hash_table_insert(e->numbers, (void *)text, GUINT_TO_POINTER(e->texts->len));
}

static bool ask(embedding *e, const mc_reindex_request *request, GError **error)
{
    return !request->embed_url || request->dry_run ||
           (e->vectors = mc_embed(request->embed_url, request->embed_model, e->texts, error));
}

/* Unknown if it was not asked for. */
static mc_str vector_of(const embedding *e, const mc_str *text)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(e->numbers, text));
    return e->vectors && number ? mc_str_of_bytes(e->vectors->pdata[number - 1]) : MC_STR_NONE;
}

/* The record is number 0, and its copies follow. */
static const mc_record *holder_of(const mc_target *target, guint number)
{
    return number ? target->copies->pdata[number - 1] : target->record;
}

/* The text that a holder's vector stands for, or NULL. It may lie in the record or in a copy, such
 * as a row of a table of vectors, which may have a piece of the text as its own. */
static const mc_str *embedded_text(const mc_target *target, const mc_record *holder, bool all)
{
    const mc_record *record = target->record;
    if (!holder->vector.len)
        return NULL;
    if (all && holder->text.len && !(holder->flags & MC_RECORD_SUPERSEDED))
        return &holder->text;
    return mc_str_equal(holder->vector, record->vector) ? &record->text : NULL;
}

/* Which part of the text each of several bare vectors stands for is not known. */
static bool has_several_vectors(const mc_target *target)
{
    for (guint i = 0; i < target->copies->len; i++) {
        const mc_record *copy = target->copies->pdata[i];
        if (copy->vector.len && !copy->text.len &&
            !mc_str_equal(copy->vector, target->record->vector))
            return true;
    }
    return false;
}

static bool set_vectors(mc_plan *plan, const mc_target *target, const embedding *e, bool all,
                        GHashTable *done, GError **error)
{
    bool holds = false;
    for (guint i = 0; i <= target->copies->len; i++) {
        const mc_record *holder = holder_of(target, i);
        const mc_str *text = embedded_text(target, holder, all);
        mc_str vector = text ? vector_of(e, text) : MC_STR_NONE;
        if (!vector.len || !g_hash_table_add(done, (void *)holder))
            continue;
        if (vector.len != holder->vector.len)
            return mc_fail(error, MC_ERROR_USAGE,
                           "the endpoint gives %zu dimensions, and %s has %zu; name the store's "
                           "own model with --embed-model",
                           vector.len / sizeof(float), holder->store->name,
                           holder->vector.len / sizeof(float));
        const mc_record *after = mc_plan_reword(plan, holder, holder->text, vector, NULL);
        bool changes = after && !mc_str_equal(after->native, holder->native);
        if (changes)
            mc_plan_edit(plan, holder, after);
        holds |= changes || mc_str_equal(vector, holder->vector);
    }
    if (!holds)
        g_ptr_array_add(plan->stale, (void *)target->record);
    return true;
}

bool mc_vectors_refresh(const mc_targets *targets, const mc_reindex_request *request,
                        GError **error)
{
    g_auto(embedding) e = embedding_new();
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < targets->all->len; i++) {
        const mc_target *target = targets->all->pdata[i];
        if (!target->present)
            continue;
        if (request->embed_all && has_several_vectors(target)) {
            mc_plan_note(targets->plan,
                         "In %s, records with several vectors of unknown parts keep them.",
                         target->record->store->name);
            continue;
        }
        g_ptr_array_add(due, (void *)target);
        for (guint k = 0; k <= target->copies->len; k++) {
            const mc_str *text = embedded_text(target, holder_of(target, k), request->embed_all);
            if (text)
                want(&e, text);
        }
    }
    if (!ask(&e, request, error))
        return false;
    for (guint i = 0; i < due->len; i++) {
        if (!set_vectors(targets->plan, due->pdata[i], &e, request->embed_all, done, error))
            return false;
    }
    return true;
}

typedef struct {
    GHashTable *lost;  /* by identity */
    GHashTable *found; /* GBytes, by the lost record */
} search;

static bool look_back(const mc_version *versions, size_t count, void *data,
                      GError **error G_GNUC_UNUSED)
{
    const search *s = data;
    for (size_t i = count; i-- > 0;) {
        const mc_record *then = versions[i].record;
        if (!then || !then->vector.len)
            continue;
        mc_identity identity = mc_record_identity(then);
        mc_record *now = g_hash_table_lookup(s->lost, &identity);
        if (now && mc_str_equal(now->text, then->text)) {
            g_hash_table_insert(s->found, now, g_bytes_new(then->vector.ptr, then->vector.len));
            break;
        }
    }
    return true;
}

static bool find_archived(mc_archive *archive, const mc_store *store, const GPtrArray *lost,
                          GHashTable *found, GError **error)
{
    g_autoptr(GHashTable) by_identity = mc_identity_table_new(NULL);
    for (guint i = 0; i < lost->len; i++)
        g_hash_table_insert(by_identity, mc_identity_key(mc_record_identity(lost->pdata[i])),
                            lost->pdata[i]);
    return !lost->len || !mc_snapshots(archive)->len ||
           mc_history_each(archive, &(mc_history_options){.store = store->name}, look_back,
                           &(search){by_identity, found}, error);
}

bool mc_vectors_recover(mc_plan *plan, const mc_store *store, const GPtrArray *lost,
                        const mc_reindex_request *request, size_t *missing, GError **error)
{
    g_autoptr(GHashTable) found =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
    g_auto(embedding) e = embedding_new();
    if (!find_archived(plan->context.archive, store, lost, found, error))
        return false;
    for (guint i = 0; i < lost->len; i++) {
        if (request->embed_all || !g_hash_table_contains(found, lost->pdata[i]))
            want(&e, &((const mc_record *)lost->pdata[i])->text);
    }
    if (!ask(&e, request, error))
        return false;
    guint given = plan->edits->len;
    *missing = 0;
    for (guint i = 0; i < lost->len; i++) {
        const mc_record *record = lost->pdata[i];
        GBytes *archived = g_hash_table_lookup(found, record);
        mc_str vector = vector_of(&e, &record->text);
        if (!vector.len && archived)
            vector = mc_str_of_bytes(archived);
        if (!vector.len) {
            ++*missing;
            continue;
        }
        const mc_record *after = mc_plan_reword(plan, record, record->text, vector, error);
        if (!after)
            return false;
        mc_plan_edit(plan, record, after);
    }
    if (*missing && store->only_index_damaged)
        g_array_set_size(plan->edits, given);
    return true;
}
