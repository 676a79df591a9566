/* Links by the stores' own vectors. */
#include "trace/tracer.h"

enum { MAX_SOURCES = 64, NEAREST = 5 };
/* How far a cosine must have come from the source's average towards 1. Models differ widely in the
 * cosine of unrelated texts. */
#define LEAST_NEARNESS 0.6f
#define STRENGTH 0.7f /* of a nearness of 1 */

typedef struct {
    mc_trace_hit *hit;
    double sum;
    size_t count;
    mc_vertex *nearest[NEAREST];
    float cosines[NEAREST];
} source;

static void meet(source *s, mc_vertex *node)
{
    float cosine = mc_cosine(mc_vertex_vector(s->hit->node), mc_vertex_vector(node));
    size_t at = NEAREST - 1;

    s->sum += cosine;
    s->count++;
    if (cosine <= s->cosines[at] || node->cleared || (node->hit && node->hit->confirmed))
        return;
    for (; at > 0 && s->cosines[at - 1] < cosine; at--) {
        s->cosines[at] = s->cosines[at - 1];
        s->nearest[at] = s->nearest[at - 1];
    }
    s->cosines[at] = cosine;
    s->nearest[at] = node;
}

static bool can_meet(const source *s, const mc_vertex *node)
{
    const mc_vertex *own = s->hit->node;
    return mc_vertex_vector(node) && mc_vertex_vector(node)->size == mc_vertex_vector(own)->size &&
           node->text != own->text;
}

static float nearness_of(const source *s, float cosine)
{
    /* A few unrelated vectors are taken for granted, for the sake of a small store. */
    float average = (float)(s->sum / (double)(s->count + NEAREST));
    return (cosine - average) / (1 - average);
}

/* A nearness that makes no link still tells a rewording from the rest of its session's writes. */
static void corroborate(mc_trace_hit *hit, const source *sources, size_t count)
{
    float most = 0;

    if (hit->confirmed || hit->best <= 0 || hit->links >> MC_LINK_VECTOR & 1)
        return;
    for (const source *s = sources; s < sources + count; s++) {
        if (!can_meet(s, hit->node))
            continue;
        float nearness =
            nearness_of(s, mc_cosine(mc_vertex_vector(s->hit->node), mc_vertex_vector(hit->node)));
        most = MAX(most, nearness);
    }
    hit->score += (1 - hit->score) * STRENGTH * most;
}

static size_t choose_sources(mc_tracer *tracer, source *sources)
{
    g_auto(mc_intmap) texts = {0};
    size_t count = 0;

    for (guint i = 0; i < tracer->confirmed->len; i++) {
        mc_trace_hit *hit = tracer->confirmed->pdata[i];
        if (!mc_vertex_vector(hit->node) || hit->link == MC_LINK_CONTAINED ||
            mc_intmap_add(&texts, hit->node->text + mc_vertex_vector(hit->node)->size, 1) > 1)
            continue;
        if (count < MAX_SOURCES)
            sources[count++] = (source){.hit = hit};
    }
    if (texts.count > MAX_SOURCES)
        mc_tracer_blind_spot(tracer, "limit",
                             "Vectors were compared for %d of %zu confirmed texts.", MAX_SOURCES,
                             texts.count);
    return count;
}

void mc_tracer_vectors(mc_tracer *tracer)
{
    source sources[MAX_SOURCES];
    size_t count = choose_sources(tracer, sources);

    for (uint32_t i = 0; count > 0 && i < tracer->graph->size; i++) {
        mc_vertex *node = mc_graph_next(tracer->graph, i);
        for (size_t j = 0; mc_vertex_vector(node) && j < count; j++)
            if (can_meet(&sources[j], node))
                meet(&sources[j], node);
    }
    for (size_t i = 0; i < count; i++) {
        const source *s = &sources[i];
        for (size_t j = 0; j < NEAREST && s->nearest[j]; j++) {
            float nearness = nearness_of(s, s->cosines[j]);
            if (nearness >= LEAST_NEARNESS)
                mc_tracer_offer(tracer, s->nearest[j], MC_LINK_VECTOR, s->hit, STRENGTH * nearness);
        }
    }
    for (guint i = 0; i < tracer->reached->len; i++)
        corroborate(tracer->reached->pdata[i], sources, count);
}
