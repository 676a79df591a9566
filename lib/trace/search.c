#include "trace/search.h"

/* A store's clock and a log's may stamp one write this far apart. */
#define CLOCK_SLACK MC_MINUTE

/* The logged write that gave the record this text: the one at `written` if that is known, else the
 * last one in the span that snapshots leave for it. */
static const mc_event *find_write(const GPtrArray *writes, mc_time written, const mc_life *life)
{
    const mc_event *found = NULL;

    for (guint i = 0; writes && i < writes->len; i++) {
        const mc_event *write = writes->pdata[i];
        if (write->time == MC_TIME_NONE)
            continue;
        if (written != MC_TIME_NONE) {
            if (ABS(write->time - written) <= CLOCK_SLACK &&
                (!found || ABS(write->time - written) < ABS(found->time - written)))
                found = write;
        } else if (!life || (write->time > life->after &&
                             (life->by == MC_TIME_NONE || write->time <= life->by))) {
            found = !found || write->time > found->time ? write : found;
        }
    }
    return found;
}

/* Works out when the record came by this text, and in which session. */
static void date(mc_search *search, mc_reach *reach)
{
    const mc_record *record = &reach->record;
    const mc_life *life = reach->node->life;
    const GPtrArray *writes = g_hash_table_lookup(search->writes, &record->id);
    bool replaced = life && life->previous != MC_NO_NODE;
    mc_time written =
        life && life->written != MC_TIME_NONE ? life->written : mc_record_written(record);

    /* An edit that left the record's times alone is dated by snapshots and logs. */
    if (replaced && written <= life->after)
        written = MC_TIME_NONE;
    const mc_event *write = find_write(writes, written, life);
    bool stamped = record->created != MC_TIME_NONE && written > record->created + CLOCK_SLACK;

    reach->edited = replaced || stamped;
    reach->session = write ? write->session : reach->edited ? MC_STR_NONE : record->session;
    reach->since = reach->maybe_since = written != MC_TIME_NONE ? written
                                        : write                 ? write->time
                                                                : MC_TIME_NONE;
    if (stamped && !replaced && !write) {
        /* The change may have been to anything but the text. */
        reach->maybe_since = MAX(record->created, life ? life->after : MC_TIME_NONE);
    } else if (reach->since == MC_TIME_NONE && life) {
        reach->maybe_since = life->after;
        if (replaced)
            reach->since = life->by != MC_TIME_NONE ? life->by : search->options->now;
    }
}

mc_reach *mc_search_reach(mc_search *search, mc_vertex *node)
{
    if (node->reach)
        return node->reach;

    mc_reach *reach = node->reach = g_new(mc_reach, 1);
    *reach = (mc_reach){.node = node, .record = mc_vertex_record(node), .until = INT64_MAX};
    g_ptr_array_add(search->reached, reach);
    date(search, reach);
    if (node->life && node->life->next != MC_NO_NODE) {
        mc_reach next = {.node = mc_graph_node(search->graph, node->life->next)};
        next.record = mc_vertex_record(next.node);
        date(search, &next);
        reach->until = next.since;
    }
    return reach;
}

static bool is_spared(const mc_vertex *node, mc_link link)
{
    bool by_circumstance = link == MC_LINK_DERIVED || link == MC_LINK_COPY ||
                           link == MC_LINK_PARENT || link == MC_LINK_VERSION ||
                           link == MC_LINK_SESSION || link == MC_LINK_AFTER_READ;
    return node->cleared || (node->corrected && by_circumstance);
}

void mc_search_confirm(mc_search *search, mc_vertex *node, mc_link link, mc_reach *from)
{
    mc_reach *reach = mc_search_reach(search, node);
    if (reach->confirmed || is_spared(node, link))
        return;

    g_clear_pointer(&reach->shared, g_free);
    reach->confirmed = true;
    reach->rank = from ? from->rank : search->confirmed->len;
    reach->link = link;
    reach->links = 1u << link;
    reach->from = from;
    reach->best = 0;
    reach->score = 1;
    g_ptr_array_add(search->confirmed, reach);
}

bool mc_search_offer(mc_search *search, mc_vertex *node, mc_link link, mc_reach *from,
                     float strength)
{
    if (is_spared(node, link) || node == from->node)
        return false;
    /* What a record said before it was poisoned resembles the poison as a matter of course. */
    if (node->identity == from->node->identity && link != MC_LINK_VERSION)
        return false;

    mc_reach *reach = mc_search_reach(search, node);
    /* A marked record is a start, but is shown with the link that once led to it. */
    if (reach->confirmed && (reach->link != MC_LINK_VERDICT || from->rank >= reach->rank))
        return false;
    if (!(reach->links >> link & 1) && !reach->confirmed)
        reach->score += (1 - reach->score) * strength;
    reach->links |= 1u << link;
    if (strength <= reach->best)
        return false;
    g_clear_pointer(&reach->shared, g_free);
    reach->best = strength;
    reach->score = MAX(reach->score, strength);
    reach->offered = link;
    reach->from = from;
    return true;
}

void mc_search_blind_spot(mc_search *search, const char *kind, const char *why, ...)
{
    va_list args;
    va_start(args, why);
    mc_blind_spot spot = {kind, g_strdup_vprintf(why, args)};
    va_end(args);
    g_array_append_val(search->trace->blind_spots, spot);
}
