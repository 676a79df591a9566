#include "trace/call.h"
#include "analyze/secrets.h"

enum { MOST_LISTED = 10, ARGS_LISTED = 80 };

/* Best first. Only the best way in which any call fits counts. */
typedef enum { FITS_ID, FITS_TOOL, FITS_ARGS, FITS_NOT } fit;

static char *made_id(const mc_event *event)
{
    g_autoptr(GString) all = g_string_new(NULL);

    g_string_printf(all, "%" G_GINT64_FORMAT "\n", event->time);
    g_string_append_c(mc_str_append(all, event->session), '\n');
    mc_str_append(g_string_append_c(mc_str_append(all, event->tool), '\n'), event->args);
    return g_strconcat("c", mc_hex(mc_sha256_of(mc_str_of_string(all)).bytes, 6, (char[13]){0}),
                       NULL);
}

char *mc_call_id(const mc_event *event)
{
    return event->call.len ? mc_str_dup(event->call) : made_id(event);
}

/* The letters and digits of a text, so that a number is found however it is spaced. */
static char *squeeze(mc_text *text, mc_str raw)
{
    GString *out = g_string_new(NULL);

    mc_text_set(text, raw);
    for (size_t i = 0; i < text->count; i++)
        mc_str_append(out, mc_text_token(text, i));
    return g_string_free(out, FALSE);
}

static fit fit_of(const mc_event *event, const char *name, const char *squeezed, mc_text *text)
{
    g_autofree char *id = name[0] == 'c' && strlen(name) == 13 ? made_id(event) : NULL;

    if (mc_str_is(event->call, name) || g_strcmp0(id, name) == 0)
        return FITS_ID;
    if (mc_str_is(event->tool, name))
        return FITS_TOOL;
    g_autofree char *args = squeeze(text, event->args);
    return *squeezed && strstr(args, squeezed) ? FITS_ARGS : FITS_NOT;
}

/* 0 within the same second, 1 within a minute, and so on; -1 beyond a day. */
static int distance_of(const mc_event *event, mc_time at)
{
    static const mc_time reaches[] = {1, MC_SECOND, MC_MINUTE, MC_HOUR, MC_DAY};

    if (at == MC_TIME_NONE)
        return 0;
    for (size_t i = 0; event->time != MC_TIME_NONE && i < G_N_ELEMENTS(reaches); i++)
        if (ABS(event->time - at) < reaches[i])
            return (int)i;
    return -1;
}

/* A log and a transcript may each tell of one call. */
static bool is_same_call(const mc_event *a, const mc_event *b)
{
    if (!mc_str_equal(a->session, b->session) || !mc_str_equal(a->tool, b->tool))
        return false;
    bool apart = mc_store_is_log(a->store) != mc_store_is_log(b->store);
    if (a->call.len && b->call.len)
        return mc_str_equal(a->call, b->call) && (apart || a->time == b->time);
    return mc_str_equal(a->args, b->args) &&
           (a->time == b->time || (apart && a->time != MC_TIME_NONE && b->time != MC_TIME_NONE &&
                                   ABS(a->time - b->time) <= MC_MINUTE));
}

static GArray *find_candidates(const mc_events *events, const mc_call_query *query)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(guint));
    g_auto(mc_text) text = {0};
    g_autofree char *squeezed = squeeze(&text, mc_str_of(query->name));
    fit best = FITS_NOT;
    int nearest = 0;

    for (guint i = 0; i < events->list->len; i++) {
        const mc_event *event = mc_events_at(events, i);
        int distance = distance_of(event, query->at);
        if (event->kind != MC_EVENT_ACTION || distance < 0 ||
            (query->session && !mc_str_is(event->session, query->session)))
            continue;
        fit own = fit_of(event, query->name, squeezed, &text);
        int order = MC_ORDER(own, best) ?: distance - nearest;
        if (own == FITS_NOT || order > 0)
            continue;
        if (order < 0)
            g_array_set_size(found, 0);
        best = own;
        nearest = distance;
        /* The later telling has all that came before either. */
        guint *last = found->len ? &g_array_index(found, guint, found->len - 1) : NULL;
        if (last && is_same_call(mc_events_at(events, *last), event))
            *last = i;
        else
            g_array_append_val(found, i);
    }
    return found;
}

static void list_candidate(GString *list, const mc_event *event, const mc_list_matcher *matcher)
{
    g_autofree char *id = made_id(event);
    g_autofree char *args = mc_str_dup(event->args);
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    g_auto(mc_text) text = {0};

    mc_text_set(&text, event->args);
    if (matcher)
        mc_list_match_bytes(matcher, &text, false, hits);
    mc_mask_secrets(args, event->args.len);
    g_string_append_printf(
        list, "%s%s (%.*s%s%.*s at %s in session %.*s", list->len ? "; " : "", id,
        MC_STR_ARG(event->call), event->call.len ? ", " : "", MC_STR_ARG(event->tool),
        event->time == MC_TIME_NONE ? "no stated time" : MC_TIME_TEXT(event->time),
        MC_STR_ARG(event->session));
    if (args && !hits->len)
        g_string_append_printf(list, ", %.*s", ARGS_LISTED, args);
    g_string_append_c(list, ')');
}

bool mc_call_find(const mc_events *events, const mc_call_query *query,
                  const mc_list_matcher *matcher, guint *index, GError **error)
{
    g_autoptr(GArray) found = find_candidates(events, query);
    g_autoptr(GString) list = g_string_new(NULL);

    if (!found->len)
        return mc_fail(error, MC_ERROR_NOT_FOUND,
                       "no registered log or transcript shows a call with '%s' as its id or tool, "
                       "or in its arguments%s",
                       query->name,
                       query->session || query->at != MC_TIME_NONE ? ", in that session or time"
                                                                   : "");
    *index = g_array_index(found, guint, 0);
    if (found->len == 1)
        return true;
    for (guint i = 0; i < MIN(found->len, MOST_LISTED); i++)
        list_candidate(list, mc_events_at(events, g_array_index(found, guint, i)), matcher);
    return mc_fail(error, MC_ERROR_USAGE,
                   "%u calls fit; give one's id to --action, or add --session or --at: %s%s",
                   found->len, list->str, found->len > MOST_LISTED ? "; ..." : "");
}
