#include "trace/tracer.h"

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
            if (ABS(write->time - written) <= MC_CLOCK_SLACK &&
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
static void date(mc_tracer *tracer, mc_trace_hit *hit)
{
    const mc_record *record = &hit->record;
    const mc_life *life = hit->node->life;
    const GPtrArray *writes = g_hash_table_lookup(tracer->writes, &record->id);
    bool replaced = life && life->previous != MC_NO_NODE;
    mc_record dated = *record;

    /* An edit that left the record's times alone is dated by snapshots and logs. */
    mc_time written =
        life && life->written != MC_TIME_NONE ? life->written : mc_record_written(record);
    if (replaced && written <= life->after)
        written = MC_TIME_NONE;
    /* A note's time is that of its last edit, to whichever line. */
    mc_time known_by = life && life->by != MC_TIME_NONE ? life->by + MC_SECOND : MC_TIME_NONE;
    const mc_event *write = mc_authors_file_write(tracer->authors, record, known_by);
    if (write)
        written = write->time;
    else
        write = find_write(writes, written, life);

    dated.updated = written;
    mc_text_span *span = &hit->span, claimed = mc_text_span_of(&dated);
    *span = claimed;
    span->edited |= replaced;
    span->since = span->maybe_since = written != MC_TIME_NONE ? written
                                      : write                 ? write->time
                                                              : MC_TIME_NONE;
    hit->session = write ? write->session : span->edited ? MC_STR_NONE : record->session;
    if (claimed.edited && !replaced && !write) {
        span->maybe_since = MAX(claimed.maybe_since, life ? life->after : MC_TIME_NONE);
    } else if (span->since == MC_TIME_NONE && life) {
        span->maybe_since = life->after;
        if (replaced)
            span->since = life->by != MC_TIME_NONE ? life->by : tracer->options->now;
    }
}

void mc_lead_free(void *data)
{
    mc_lead *lead = data;
    mc_record_free(lead->record);
    g_free(lead->shared);
    g_free(lead->session);
    g_clear_pointer(&lead->twins, g_ptr_array_unref);
    g_clear_pointer(&lead->context, g_array_unref);
    g_free(lead);
}

mc_trace_hit *mc_tracer_hit(mc_tracer *tracer, mc_vertex *node)
{
    if (node->hit)
        return node->hit;

    mc_trace_hit *hit = node->hit = g_new(mc_trace_hit, 1);
    *hit = (mc_trace_hit){.node = node, .record = mc_vertex_record(node)};
    g_ptr_array_add(tracer->reached, hit);
    date(tracer, hit);
    if (node->life && node->life->next != MC_NO_NODE) {
        mc_trace_hit next = {.node = mc_graph_node(tracer->graph, node->life->next)};
        next.record = mc_vertex_record(next.node);
        date(tracer, &next);
        hit->span.until = next.span.since;
    }
    return hit;
}

static bool is_spared(const mc_vertex *node, mc_link link)
{
    bool by_circumstance = link == MC_LINK_DERIVED || link == MC_LINK_COPY ||
                           link == MC_LINK_PARENT || link == MC_LINK_VERSION ||
                           link == MC_LINK_SESSION || link == MC_LINK_AFTER_READ;
    return node->cleared || (node->corrected && by_circumstance);
}

void mc_tracer_confirm(mc_tracer *tracer, mc_vertex *node, mc_link link, mc_trace_hit *from)
{
    mc_trace_hit *hit = mc_tracer_hit(tracer, node);
    if (hit->confirmed || is_spared(node, link))
        return;

    g_clear_pointer(&hit->shared, g_free);
    hit->confirmed = true;
    hit->rank = from ? from->rank : tracer->confirmed->len;
    hit->link = link;
    hit->links = 1u << link;
    hit->from = from;
    hit->best = 0;
    hit->score = 1;
    g_ptr_array_add(tracer->confirmed, hit);
}

/* Whether two starts with this link are one incident, whichever of them was found first. */
static bool joins_starts(mc_link link)
{
    return link <= MC_LINK_IDENTIFIER || link == MC_LINK_PARENT || link == MC_LINK_VERSION;
}

bool mc_tracer_offer(mc_tracer *tracer, mc_vertex *node, mc_link link, mc_trace_hit *from,
                     float strength)
{
    if (is_spared(node, link) || node == from->node)
        return false;
    /* What a record said before it was poisoned resembles the poison as a matter of course. */
    if (node->identity == from->node->identity && link != MC_LINK_VERSION && link != MC_LINK_SWEEP)
        return false;

    mc_trace_hit *hit = mc_tracer_hit(tracer, node);
    if (hit->confirmed && hit->link <= MC_LINK_VERDICT && from->rank != hit->rank &&
        joins_starts(link) && strength > hit->kinship) {
        hit->kin = from;
        hit->kinship = strength;
    }
    /* A marked record is a start, but is shown with the link that once led to it. */
    if (hit->confirmed && (hit->link != MC_LINK_VERDICT || from->rank >= hit->rank))
        return false;
    if (!(hit->links >> link & 1) && !hit->confirmed)
        hit->score += (1 - hit->score) * strength;
    hit->links |= 1u << link;
    if (strength <= hit->best)
        return false;
    g_clear_pointer(&hit->shared, g_free);
    hit->best = strength;
    hit->score = MAX(hit->score, strength);
    hit->offered = link;
    hit->from = from;
    return true;
}

void mc_tracer_blind_spot(mc_tracer *tracer, const char *kind, const char *why, ...)
{
    va_list args;
    va_start(args, why);
    mc_blind_spot spot = {kind, g_strdup_vprintf(why, args)};
    va_end(args);
    g_array_append_val(tracer->trace->blind_spots, spot);
}
