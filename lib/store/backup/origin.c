#include "store/backup/origin.h"
#include "store/table/database.h"
#include "text/text.h"

/* A server that cannot be asked is neither ruled out nor preferred. */
enum { UNKNOWN = -1 };

typedef int64_t (*measure_fn)(mc_store *dump, mc_store *server);

static int64_t measure_fit(mc_store *dump, mc_store *server)
{
    return dump->importer->fits(dump, server);
}

/* In thousandths of all that either has. */
static int64_t share_of(uint64_t both, uint64_t one, uint64_t other)
{
    return both ? 1 + (int64_t)(1000 * both / MAX(one + other - both, both)) : 0;
}

static uint64_t count_tables(const mc_schema *schema, const mc_schema *also_in)
{
    uint64_t count = 0;
    for (guint i = 0; i < schema->tables->len; i++) {
        const mc_table *table = schema->tables->pdata[i];
        const mc_table *other = mc_schema_table(also_in, table->name);
        count += !table->left_out && other && !other->left_out;
    }
    return count;
}

static int64_t measure_tables(mc_store *dump, mc_store *server)
{
    if (!dump->importer->open_database || !server->importer->open_database ||
        server->status == MC_STATUS_UNREADABLE)
        return UNKNOWN;
    g_autoptr(GError) failure = NULL;
    g_autoptr(mc_database) live = server->importer->open_database(server, NULL, false, &failure);
    if (!live) {
        /* The next dump need not wait for it again. */
        mc_store_problem(server, MC_STATUS_UNREADABLE, "%s", failure->message);
        return UNKNOWN;
    }
    g_autoptr(mc_database) dumped =
        dump->importer->open_database(dump, mc_store_first_file(dump), false, NULL);
    uint64_t tables = count_tables(live->schema, live->schema);
    /* A server that has lost everything is just when its dumps are needed. */
    if (!dumped || !tables)
        return UNKNOWN;
    return share_of(count_tables(live->schema, dumped->schema), tables,
                    count_tables(dumped->schema, dumped->schema));
}

typedef struct {
    mc_intmap dumped;
    uint64_t live, both;
} overlap;

static uint64_t hash_of(const mc_record *record)
{
    return mc_hash_chain(mc_hash_chain(mc_hash(record->container), mc_hash(record->key)),
                         mc_hash(record->text));
}

static bool note_dumped(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    mc_intmap_set(&((overlap *)data)->dumped, hash_of(record), 1);
    return true;
}

static bool note_live(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    overlap *o = data;
    o->live++;
    o->both += mc_intmap_get(&o->dumped, hash_of(record));
    return true;
}

static int64_t measure_records(mc_store *dump, mc_store *server)
{
    overlap o = {0};
    bool read = server->status != MC_STATUS_UNREADABLE &&
                mc_store_read(dump, MC_WANT_LIVE, note_dumped, &o, NULL) &&
                mc_store_read(server, MC_WANT_LIVE, note_live, &o, NULL) &&
                server->status != MC_STATUS_UNREADABLE;
    int64_t share = read ? share_of(o.both, o.live, o.dumped.count) : UNKNOWN;
    mc_intmap_clear(&o.dumped);
    return share;
}

/* Leaves in `servers` those that measure best, or failing any the unknown ones. */
static int64_t keep_best(mc_store *dump, GPtrArray *servers, measure_fn measure)
{
    g_autofree int64_t *measures = g_new(int64_t, servers->len + 1);
    int64_t best = UNKNOWN;
    for (guint i = 0; i < servers->len; i++) {
        mc_store *server = servers->pdata[i];
        char *own = dump->server;
        bool was_narrowed = dump->is_narrowed;
        dump->server = server->location;
        dump->is_narrowed = true;
        measures[i] = measure(dump, server);
        dump->server = own;
        dump->is_narrowed = was_narrowed;
        best = measures[i] ? MAX(best, measures[i]) : best;
    }
    for (guint i = servers->len; i--;) {
        if (measures[i] != best)
            g_ptr_array_remove_index(servers, i);
    }
    return best;
}

const mc_store *mc_dump_origin(mc_store *dump, const GPtrArray *stores)
{
    g_autoptr(GPtrArray) servers = g_ptr_array_new();
    for (guint i = 0; dump->importer->fits && i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        if (store->importer && mc_store_is_server(store))
            g_ptr_array_add(servers, store);
    }
    if (keep_best(dump, servers, measure_fit) != MC_FIT_NAME || servers->len > 1)
        keep_best(dump, servers, measure_tables);
    /* A replica is as like the dump as its primary is. */
    for (guint i = servers->len; i-- && servers->len > 1;) {
        if (((const mc_store *)servers->pdata[i])->role == MC_ROLE_REPLICA)
            g_ptr_array_remove_index(servers, i);
    }
    if (servers->len > 1)
        keep_best(dump, servers, measure_records);
    return servers->len == 1 ? servers->pdata[0] : NULL;
}
