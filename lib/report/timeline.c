#include "report/timeline.h"
#include "archive/snapshot/history.h"
#include "report/trace.h"

const char *mc_moment_name(mc_moment_kind kind)
{
    static const char *const names[] = {"write", "read", "action", "backup", "snapshot", "repair"};
    return names[kind];
}

static void clear_moment(void *moment)
{
    g_free(((mc_moment *)moment)->what);
}

static void add(GArray *moments, mc_moment moment)
{
    if (moment.time == MC_TIME_NONE)
        g_free(moment.what);
    else
        g_array_append_val(moments, moment);
}

static void add_trace(const mc_case *c, bool reveal, GArray *moments)
{
    for (guint i = 0; i < c->trace->leads->len; i++) {
        const mc_lead *lead = c->trace->leads->pdata[i];
        if (lead->confirmed && mc_case_has_record(c, lead->record))
            add(moments, (mc_moment){.time = lead->since,
                                     .kind = MC_MOMENT_WRITE,
                                     .alarming = true,
                                     .what = g_strdup_printf("%s in %s", lead->ref,
                                                             lead->record->store->name),
                                     .lead = lead});
    }
    for (guint i = 0; i < c->trace->sessions->len; i++) {
        const mc_session *session = c->trace->sessions->pdata[i];
        const mc_lead *lead =
            session->lead && mc_case_has_record(c, session->lead->record) ? session->lead : NULL;
        if (mc_case_has_session(c, session))
            add(moments, (mc_moment){.time = session->time,
                                     .kind = MC_MOMENT_READ,
                                     .alarming = session->exposed,
                                     .what = g_strdup_printf(
                                         "%s %s %s", session->id ? session->id : "a session",
                                         session->exposed ? "read" : "may have read",
                                         lead ? lead->ref : "poison"),
                                     .lead = lead});
    }
    for (guint i = 0; i < c->trace->actions->len; i++) {
        const mc_action *action = c->trace->actions->pdata[i];
        if (mc_case_has_session(c, action->session))
            add(moments,
                (mc_moment){
                    .time = action->time,
                    .kind = MC_MOMENT_ACTION,
                    .alarming = action->carries,
                    .what = g_strdup_printf(
                        "%s called %s %s", action->session->id ? action->session->id : "a session",
                        action->tool ? action->tool : "a tool", mc_action_args(action, reveal))});
    }
}

/* By its path or else, since it may have been moved, by its time. */
static const mc_check_result *result_for(const mc_case *c, const mc_snapshot *snapshot)
{
    const char *path = mc_snapshot_backup_path(c->archive, snapshot);
    g_autofree char *location = path ? g_canonicalize_filename(path, NULL) : NULL;
    const mc_check_result *coeval = NULL;
    for (guint i = 0; c->check && location && i < c->check->results->len; i++) {
        const mc_check_result *result = c->check->results->pdata[i];
        g_autofree char *own = g_canonicalize_filename(result->path, NULL);
        if (!result->is_backup)
            continue;
        if (strcmp(own, location) == 0)
            return result;
        if (result->as_of == snapshot->as_of &&
            (!coeval || result->found->verdict > coeval->found->verdict))
            coeval = result;
    }
    return coeval;
}

typedef struct {
    const mc_case *c;
    GHashTable *texts;   /* of the confirmed records */
    GHashTable *holders; /* the set of snapshots that hold one */
} poison_search;

static bool note_holders(const mc_version *versions, size_t count, void *data,
                         GError **error G_GNUC_UNUSED)
{
    poison_search *search = data;
    const GPtrArray *snapshots = mc_snapshots(search->c->archive);
    for (const mc_version *version = versions; version < versions + count; version++) {
        if (!version->record || !g_hash_table_contains(search->texts, &version->record->text))
            continue;
        for (guint i = 0; i < snapshots->len; i++) {
            const mc_snapshot *snapshot = snapshots->pdata[i];
            /* A version's run passes over the snapshots that lack its store. */
            if (snapshot->is_backup && mc_version_spans(version, snapshot) &&
                mc_snapshot_store(search->c->archive, snapshot, version->record->store->name))
                g_hash_table_add(search->holders, (void *)snapshot);
        }
    }
    return true;
}

/* Poison that is only marked is on no list yet, so that no check sees it. */
static GHashTable *holders_of_poison(const mc_case *c)
{
    g_autoptr(GHashTable) texts = mc_str_table_new(NULL);
    g_autoptr(GStrvBuilder) refs = g_strv_builder_new();
    poison_search search = {c, texts, g_hash_table_new(NULL, NULL)};
    for (guint i = 0; c->trace && i < c->trace->leads->len; i++) {
        const mc_lead *lead = c->trace->leads->pdata[i];
        if (!lead->confirmed || lead->record->store->role == MC_ROLE_LOG)
            continue;
        g_hash_table_add(texts, mc_str_key(lead->record->text));
        g_strv_builder_add(refs, MC_RECORD_REF(lead->record));
    }
    g_auto(GStrv) names = g_strv_builder_end(refs);
    if (*names)
        mc_history_of(c->archive, (const char *const *)names, note_holders, &search, NULL);
    return search.holders;
}

static void add_snapshots(const mc_case *c, GArray *moments)
{
    const GPtrArray *snapshots = mc_snapshots(c->archive);
    g_autoptr(GHashTable) holders = NULL;
    for (guint i = 0; i < snapshots->len; i++) {
        const mc_snapshot *snapshot = snapshots->pdata[i];
        const char *origin = c->tenant ? NULL : mc_snapshot_backup_path(c->archive, snapshot);
        mc_moment moment = {.time = snapshot->as_of,
                            .kind = snapshot->is_backup ? MC_MOMENT_BACKUP : MC_MOMENT_SNAPSHOT,
                            .what = g_strdup_printf("snapshot %u%s%s", snapshot->number,
                                                    origin ? ", from " : "", origin ? origin : ""),
                            .snapshot = snapshot};
        if (snapshot->is_backup) {
            const mc_check_result *result = result_for(c, snapshot);
            holders = holders ?: holders_of_poison(c);
            moment.alarming = g_hash_table_contains(holders, snapshot) ||
                              (result && result->found->verdict >= MC_CHECK_RESIDUE);
            moment.is_unknown = result && result->found->verdict == MC_CHECK_UNREADABLE;
        }
        add(moments, moment);
    }
}

static int compare_moments(gconstpointer a, gconstpointer b)
{
    mc_time x = ((const mc_moment *)a)->time, y = ((const mc_moment *)b)->time;
    return MC_ORDER(x, y);
}

GArray *mc_case_timeline(const mc_case *c, bool reveal)
{
    GArray *moments = g_array_new(FALSE, FALSE, sizeof(mc_moment));
    g_array_set_clear_func(moments, clear_moment);
    if (c->trace)
        add_trace(c, reveal, moments);
    add_snapshots(c, moments);
    const GPtrArray *operations = mc_operations(c->archive, NULL);
    for (guint i = 0; operations && i < operations->len; i++) {
        const mc_operation *operation = operations->pdata[i];
        add(moments, (mc_moment){.time = operation->begun->time,
                                 .kind = MC_MOMENT_REPAIR,
                                 .what = g_strdup_printf(
                                     "operation %u, %s: %s", operation->number, operation->kind,
                                     mc_operation_state_name(operation->state))});
    }
    g_array_sort(moments, compare_moments);
    return moments;
}

static void free_list(void *list)
{
    g_ptr_array_unref(list);
}

static void push_children(GArray *stack, GHashTable *children, const mc_lead *lead, int parent,
                          unsigned depth)
{
    const GPtrArray *list = g_hash_table_lookup(children, lead);
    for (guint i = list ? list->len : 0; i-- > 0;)
        g_array_append_vals(
            stack, &(mc_branch){.lead = list->pdata[i], .parent = parent, .depth = depth}, 1);
}

GArray *mc_case_tree(const mc_case *c)
{
    GArray *tree = g_array_new(FALSE, FALSE, sizeof(mc_branch));
    g_autoptr(GHashTable) children = g_hash_table_new_full(NULL, NULL, NULL, free_list);
    g_autoptr(mc_tally) readers = mc_tally_new();
    for (guint i = 0; c->trace && i < c->trace->leads->len; i++) {
        const mc_lead *lead = c->trace->leads->pdata[i];
        const mc_lead *from =
            lead->from && mc_case_has_record(c, lead->from->record) ? lead->from : NULL;
        if (!lead->confirmed || !mc_case_has_record(c, lead->record) ||
            (lead->repeats && mc_case_has_record(c, lead->repeats->record)))
            continue;
        if (!g_hash_table_contains(children, from))
            g_hash_table_insert(children, (void *)from, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(children, from), (void *)lead);
    }
    for (guint i = 0; c->trace && i < c->trace->sessions->len; i++) {
        const mc_session *session = c->trace->sessions->pdata[i];
        if (session->exposed && session->lead && mc_case_has_session(c, session))
            mc_tally_add(readers, mc_hash(mc_str_of(session->lead->ref)));
    }
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(mc_branch));
    for (push_children(stack, children, NULL, -1, 0); stack->len;) {
        mc_branch branch = g_array_index(stack, mc_branch, stack->len - 1);
        g_array_set_size(stack, stack->len - 1);
        branch.sessions = mc_tally_get(readers, mc_hash(mc_str_of(branch.lead->ref)));
        g_array_append_val(tree, branch);
        push_children(stack, children, branch.lead, (int)tree->len - 1, branch.depth + 1);
    }
    return tree;
}
