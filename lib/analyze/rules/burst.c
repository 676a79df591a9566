/* Compares each interval between two readings of a store with the median of all its intervals. */
#include "analyze/timeline.h"
#include "archive/snapshot/history.h"

enum {
    LEAST_RECORDS = 20,
    FACTOR = 8,
    LEAST_INTERVALS = 3,  /* to know a usual rate */
    LEAST_SHARE = 100,    /* a deletion takes at least one record in so many */
    MASS_SHARE = 3,       /* and this is a burst whatever the rate */
    MOST_RECORDS = 10000, /* in a finding */
};
enum { WRITES, DELETIONS, KINDS };

typedef struct {
    const mc_snapshot *from, *to;
    double seconds;
    uint64_t size; /* of the store at its start */
    uint64_t counts[KINDS];
    double usual[KINDS];
    bool bursts[KINDS];
} interval;

typedef struct {
    mc_run *run;
    const mc_store *store;
    GArray *intervals;
} survey;

/* A new column or a new embedding changes how every record is stored, and not what it says. */
static bool says_the_same(const mc_step *step)
{
    if (!step->before || !step->after)
        return false;
    mc_record before = *step->before, after = *step->after;
    before.native = after.native = before.vector = after.vector = MC_STR_NONE;
    before.extent = after.extent = (mc_extent){0};
    return mc_same_version(&before, &after);
}

/* NULL for a step that is none of an agent's doing, such as an expiry. */
static interval *interval_of(const survey *job, const mc_step *step)
{
    mc_time end = step->to ? step->to->as_of : mc_run_options(job->run)->now;
    if (!step->after && step->before->expires != MC_TIME_NONE && step->before->expires <= end)
        return NULL;
    if (says_the_same(step))
        return NULL;
    guint low = 0, high = job->intervals->len;
    while (high - low > 1) {
        guint middle = (low + high) / 2;
        bool later = mc_snapshot_compare(g_array_index(job->intervals, interval, middle).from,
                                         step->from) > 0;
        *(later ? &high : &low) = middle;
    }
    return &g_array_index(job->intervals, interval, low);
}

static void count(const mc_step *step, void *job)
{
    interval *during = interval_of(job, step);
    if (during)
        during->counts[step->after ? WRITES : DELETIONS]++;
}

static int compare_numbers(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return MC_ORDER(left, right);
}

/* The lower one, which a burst among few intervals cannot lift. */
static double median(GArray *numbers)
{
    g_array_sort(numbers, compare_numbers);
    return g_array_index(numbers, double, (numbers->len - 1) / 2);
}

/* Snapshots in quick succession say nothing of a rate, so writes go by the intervals that have any.
 * A short interval is held to the usual count, and a long one to the usual rate. */
static bool judge(GArray *intervals, int kind)
{
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GArray) rates = g_array_new(FALSE, FALSE, sizeof(double));
    interval *first = (interval *)intervals->data, *end = first + intervals->len;
    for (const interval *each = first; each < end; each++) {
        double number = (double)each->counts[kind], rate = number / each->seconds;
        if (each->counts[WRITES] + each->counts[DELETIONS] == 0)
            continue;
        g_array_append_val(counts, number);
        g_array_append_val(rates, rate);
    }
    bool known = counts->len >= LEAST_INTERVALS, any = false;
    double usual_count = known ? median(counts) : 0, usual_rate = known ? median(rates) : 0;
    for (interval *each = first; each < end; each++) {
        uint64_t number = each->counts[kind];
        each->usual[kind] = MAX(usual_count, usual_rate * each->seconds);
        bool unusual = (double)number > FACTOR * each->usual[kind];
        bool large =
            kind == WRITES ? known : number * (known ? LEAST_SHARE : MASS_SHARE) >= each->size;
        any |= each->bursts[kind] = number >= LEAST_RECORDS && unusual && large;
    }
    return any;
}

static void report(const mc_step *step, void *data)
{
    const survey *job = data;
    const interval *during = interval_of(job, step);
    int kind = step->after ? WRITES : DELETIONS;
    /* Writes that are gone again, and deletions that were put back, need nobody's attention. */
    if (!during || !during->bursts[kind] || (kind == WRITES) != (step->latest != NULL))
        return;
    g_autofree char *span = mc_timeline_span(during->from, during->to);
    g_autofree char *subject =
        g_strdup_printf("%s\n%u\n%d", job->store->name, during->from->number, kind);
    mc_finding *finding = mc_run_report(
        job->run, subject, MC_SEVERITY_MEDIUM,
        "%" G_GUINT64_FORMAT " records were %s %s %s, where about %.0f would be usual.",
        during->counts[kind], kind == WRITES ? "written to" : "deleted from", job->store->name,
        span, during->usual[kind]);
    if (finding->records->len < MOST_RECORDS)
        mc_finding_add(finding, mc_run_keep(job->run, step->latest ?: step->before));
}

static bool survey_store(mc_run *run, mc_store *store, GError **error)
{
    const mc_audit_options *options = mc_run_options(run);
    g_autoptr(GPtrArray) points = mc_timeline_points(run, store, error);
    g_autoptr(GArray) intervals = g_array_new(FALSE, FALSE, sizeof(interval));
    for (guint i = 0; points && i + (options->snapshot != 0) < points->len; i++) {
        interval added = {.from = points->pdata[i],
                          .to = i + 1 < points->len ? points->pdata[i + 1] : NULL};
        mc_time length = (added.to ? added.to->as_of : options->now) - added.from->as_of;
        added.seconds = (double)MAX(length, MC_MINUTE) / MC_SECOND;
        added.size = mc_timeline_coverage(run, added.from, store)->records;
        g_array_append_val(intervals, added);
    }
    if (points && intervals->len < LEAST_INTERVALS && store->role != MC_ROLE_LOG)
        mc_run_gap(run, store, "it has too few snapshots for a usual rate of writes");
    if (intervals->len == 0)
        return points != NULL;

    survey job = {run, store, intervals};
    if (!mc_timeline_each(run, store, count, &job, error))
        return false;
    bool writes = judge(intervals, WRITES), deletions = judge(intervals, DELETIONS);
    return !(writes || deletions) || mc_timeline_each(run, store, report, &job, error);
}

static bool finish(mc_run *run, void *state G_GNUC_UNUSED, GError **error)
{
    const GPtrArray *stores = mc_run_stores(run);
    if (!mc_timeline_applies(run))
        return true;
    for (guint i = 0; i < stores->len; i++)
        if (!survey_store(run, stores->pdata[i], error))
            return false;
    return true;
}

const mc_rule mc_rule_burst = {
    .name = "burst",
    .summary = "Far more was written or deleted than is usual for the store",
    .finish = finish,
};
