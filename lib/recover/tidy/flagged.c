#include "recover/tidy/flagged.h"
#include "analyze/audit.h"

static const char *const rules[MC_JUNK_KINDS + 1] = {
    [MC_JUNK_EXPIRED] = "ttl-survivor", [MC_JUNK_DUPLICATE] = "duplicate",
    [MC_JUNK_ORPHAN] = "orphan-copy",   [MC_JUNK_OWNERLESS] = "ownerless",
    [MC_JUNK_LEAKED] = "cross-tenant",
};

typedef struct {
    const mc_tidy_request *request;
    const mc_audit *audit;
    const mc_appended *appended;
    mc_flagged *flagged;
    bool found_keep;
} choosing;

static mc_junk junk_of(const char *rule)
{
    mc_junk junk = 0;
    while (junk < MC_JUNK_KINDS && strcmp(rule, rules[junk]) != 0)
        junk++;
    return junk;
}

bool mc_tidy_mends(const char *rule)
{
    return junk_of(rule) < MC_JUNK_KINDS;
}

uint64_t mc_flagged_key(const mc_record *record)
{
    const mc_str parts[] = {mc_str_of(record->store->name), record->container, record->key,
                            record->text, record->owner};
    uint64_t hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = mc_hash_chain(hash, parts[i].len ? mc_hash(parts[i]) : 0);
    return hash;
}

void mc_flagged_clear(mc_flagged *flagged)
{
    mc_intmap_clear(&flagged->junk);
    mc_intmap_clear(&flagged->kept);
}

/* The rule also flags good records that an index lacks, and vectors that have no text. */
static bool is_orphan(const mc_record *record)
{
    return !(record->flags & (MC_RECORD_UNINDEXED | MC_RECORD_TEXTLESS)) &&
           (record->flags & MC_RECORD_ORPHAN || record->store->role == MC_ROLE_INDEX);
}

static void flag(const choosing *c, const mc_record *record, mc_junk junk)
{
    if (junk != MC_JUNK_ORPHAN || is_orphan(record))
        mc_intmap_set(&c->flagged->junk, mc_flagged_key(mc_audit_unmasked(c->audit, record)),
                      junk + UINT64_C(1));
}

static void flag_all(const choosing *c, mc_junk junk)
{
    g_autoptr(GPtrArray) records = mc_audit_flagged(c->audit, rules[junk]);
    for (guint i = 0; i < records->len; i++)
        flag(c, records->pdata[i], junk);
}

static bool is_superseded(const choosing *c, const mc_record *record)
{
    return mc_appended_is_superseded(c->appended, mc_audit_unmasked(c->audit, record));
}

/* The one that is named, or else the oldest, unexpired if there is one. NULL if later lines have
 * replaced them all. */
static const mc_record *copy_to_keep(choosing *c, const GPtrArray *records)
{
    const char *name = c->request->keep;
    const mc_record *oldest = NULL, *any = NULL;
    for (guint i = 0; i < records->len; i++) {
        const mc_record *record = records->pdata[i];
        if (is_superseded(c, record))
            continue;
        any = any ?: record;
        if (name && (strcmp(name, MC_RECORD_REF(record)) == 0 || mc_str_is(record->id, name))) {
            c->found_keep = true;
            return record;
        }
        if (!oldest && record->state == MC_STATE_LIVE && !mc_tidy_has_expired(c->request, record))
            oldest = record;
    }
    return oldest ?: any;
}

/* The copy that lasts longest, unless that is no longer than `kept`; or NULL. */
static const mc_record *outliving(const choosing *c, const GPtrArray *records,
                                  const mc_record *kept)
{
    const mc_record *last = kept;
    for (guint i = 0; i < records->len; i++) {
        const mc_record *record = records->pdata[i];
        if (record->state == MC_STATE_LIVE && !mc_tidy_has_expired(c->request, record) &&
            mc_record_end(record) > mc_record_end(last) && !is_superseded(c, record))
            last = record;
    }
    return last == kept ? NULL : last;
}

static bool has_same_holder(const mc_record *a, const mc_record *b)
{
    return a->tenant.len || b->tenant.len ? mc_str_equal(a->tenant, b->tenant)
                                          : mc_str_equal(a->owner, b->owner);
}

static void flag_finding(choosing *c, const mc_finding *finding)
{
    mc_junk junk = junk_of(finding->rule);
    bool keeps_one = (junk == MC_JUNK_DUPLICATE || junk == MC_JUNK_LEAKED) && finding->records->len;
    const mc_record *kept = keeps_one ? copy_to_keep(c, finding->records) : NULL;
    if (keeps_one && !kept)
        return;
    const mc_record *last = kept && junk == MC_JUNK_DUPLICATE && !c->request->keep
                                ? outliving(c, finding->records, kept)
                                : NULL;
    for (guint i = 0; i < finding->records->len; i++) {
        const mc_record *record = finding->records->pdata[i];
        if (record == kept || record == last ||
            (kept && junk == MC_JUNK_LEAKED && has_same_holder(record, kept)))
            mc_intmap_set(&c->flagged->kept, mc_flagged_key(mc_audit_unmasked(c->audit, record)),
                          1);
        else
            flag(c, record, junk);
    }
}

bool mc_flagged_find(mc_plan *plan, const mc_tidy_request *request, const mc_appended *appended,
                     mc_flagged *flagged, GError **error)
{
    if (!request->findings && !request->orphans && !request->ownerless)
        return true;
    const char *const few[] = {rules[MC_JUNK_ORPHAN], rules[MC_JUNK_OWNERLESS], NULL};
    mc_audit_options options = {.now = request->now,
                                .archive = plan->context.archive,
                                .rules = request->findings ? rules : few,
                                .registered = true};
    g_autoptr(mc_feed) feed = mc_feed_of_stores(plan->estate->stores);
    g_autoptr(mc_audit) audit = mc_audit_run(feed, &options, error);
    if (!audit)
        return false;
    choosing c = {.request = request, .audit = audit, .appended = appended, .flagged = flagged};
    if (request->ownerless)
        flag_all(&c, MC_JUNK_OWNERLESS);
    if (request->orphans)
        flag_all(&c, MC_JUNK_ORPHAN);
    for (const char *const *id = request->findings; id && *id; id++) {
        const mc_finding *finding = mc_audit_find(audit, *id, NULL);
        if (!finding)
            return mc_fail(error, MC_ERROR_NOT_FOUND,
                           "%s is no finding of ttl-survivor, duplicate, orphan-copy, ownerless or "
                           "cross-tenant; 'memcase quarantine --finding' takes the others",
                           *id);
        flag_finding(&c, finding);
    }
    return !request->keep || c.found_keep ||
           mc_fail(error, MC_ERROR_NOT_FOUND,
                   "%s is not among the copies of a duplicate or cross-tenant finding that is "
                   "named, or a later line has replaced it",
                   request->keep);
}
