#include "base/limits.h"
#include "base/progress.h"
#include "format/lmdb_file.h"
#include "format/mongo/dump.h"
#include "format/mongo/row.h"
#include "format/rdb/rdb.h"
#include "format/sqldump/dump.h"
#include "format/sqlite/sqlite.h"
#include "format/textfile.h"
#include "store/leaves/units_private.h"

enum { HEAD_SIZE = 4096 };

static bool offer_dumped_row(const mc_sql_row *row, void *sink, GError **error G_GNUC_UNUSED)
{
    if (!row->table)
        return true;
    if (row->damage)
        mc_units_offer_bytes(sink, MC_UNIT_DAMAGE, row->table->name, mc_str_of(row->damage));
    if (row->table->kind != MC_TABLE_INTERNAL)
        mc_units_offer(sink, MC_UNIT_ROW, row->table->name, row->values);
    return true;
}

static void units_of_dump(int fd, const mc_unit_sink *sink, GError **failure)
{
    g_autoptr(mc_sql_dump) dump = mc_sql_dump_open(fd);
    g_autoptr(mc_arena) arena = mc_arena_new();
    const GPtrArray *tables = mc_sql_dump_schema(dump)->tables;
    for (guint i = 0; i < tables->len; i++)
        mc_units_offer_bytes(sink, MC_UNIT_VALUE, MC_STR("schema"),
                             ((const mc_table *)tables->pdata[i])->name);
    if (mc_sql_dump_rows(dump, NULL, arena, offer_dumped_row, (void *)sink, failure) &&
        !mc_sql_dump_is_whole(dump, NULL))
        mc_fail(failure, MC_ERROR_CORRUPT, "the dump is cut short or damaged");
}

static void offer_member(const mc_unit_sink *sink, mc_str place, mc_str name, mc_str bytes)
{
    mc_value member = {.type = MC_VALUE_BYTES, .name = name, .text = bytes};
    mc_units_offer(sink, MC_UNIT_VALUE, place,
                   &(mc_value){.type = MC_VALUE_OBJECT, .count = 1, .first = &member});
}

typedef struct {
    const mc_unit_sink *sink;
    GString *database; /* of the last entry */
} lmdb_walk;

static bool offer_entry(const mc_lmdb_entry *entry, void *data, GError **error G_GNUC_UNUSED)
{
    const lmdb_walk *walk = data;
    if (entry->database.len && !mc_str_equal(entry->database, mc_str_of_string(walk->database))) {
        mc_str_append(g_string_truncate(walk->database, 0), entry->database);
        mc_units_offer_bytes(walk->sink, MC_UNIT_INDEX, MC_STR("(databases)"), entry->database);
    }
    offer_member(walk->sink, entry->database, entry->key, entry->value);
    return true;
}

static void units_of_lmdb(const char *path, const mc_unit_sink *sink, GError **failure)
{
    g_autoptr(mc_lmdb) lmdb = mc_lmdb_open(path, failure);
    g_autoptr(GString) database = g_string_new(NULL);
    if (lmdb && mc_lmdb_each(lmdb, offer_entry, &(lmdb_walk){sink, database}, failure))
        mc_lmdb_finish(lmdb, failure);
}

static void offer_key(const mc_rdb_key *key, const mc_unit_sink *sink)
{
    mc_str place = mc_place_hides(key->name) ? MC_STR("*") : key->name;
    if (key->damage)
        mc_units_offer_bytes(sink, MC_UNIT_DAMAGE, place, mc_str_of(key->damage));
    if (key->former.ptr)
        mc_units_offer_bytes(sink, MC_UNIT_SHADOW, place, key->former);
    for (const mc_rdb_item *item = key->items; item < key->items + key->count; item++) {
        if (item->field.ptr && key->kind != MC_RDB_SORTED_SET) {
            offer_member(sink, place, item->field, item->value);
            continue;
        }
        mc_units_offer_bytes(sink, MC_UNIT_VALUE, place, item->field);
        mc_units_offer_bytes(sink, MC_UNIT_VALUE, place, item->value);
    }
}

static void units_of_rdb(const char *path, const mc_unit_sink *sink, GError **failure)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        mc_fail_errno(failure, "cannot read %s", path);
        return;
    }
    mc_rdb *rdb = mc_rdb_open(file, failure);
    for (const mc_rdb_key *key; rdb && (key = mc_rdb_next(rdb, failure));)
        offer_key(key, sink);
    g_clear_pointer(&rdb, mc_rdb_free);
    fclose(file);
}

static bool offer_piece(const mc_mongo_piece *piece, void *sink, GError **error G_GNUC_UNUSED)
{
    if (piece->kind == MC_MONGO_ABOUT)
        mc_units_offer_bytes(sink, MC_UNIT_INDEX, MC_STR("schema"), piece->metadata);
    if (piece->kind != MC_MONGO_DOCUMENT)
        return true;
    const mc_value *row = mc_mongo_row(piece->bytes, piece->arena);
    if (row)
        mc_units_offer(sink, MC_UNIT_ROW, piece->collection, row);
    else
        mc_units_offer_bytes(sink, MC_UNIT_DAMAGE, piece->collection,
                             MC_STR("a document is damaged"));
    return true;
}

/* What is too large to be peeled is known by its digest. */
static void units_of_binary(const char *path, const mc_unit_sink *sink, GError **failure)
{
    g_autoptr(GBytes) bytes = mc_file_read(path, MC_MAX_RECORD_SIZE, NULL);
    mc_digest digest;
    if (bytes)
        mc_units_offer_bytes(sink, MC_UNIT_SHADOW, MC_STR(""), mc_str_of_bytes(bytes));
    else if (mc_file_digest(path, &digest, failure))
        mc_units_offer_bytes(sink, MC_UNIT_SHADOW, MC_STR(""),
                             (mc_str){(const char *)digest.bytes, sizeof digest.bytes});
}

bool mc_units_each(const char *path, const mc_unit_sink *sink, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_auto(mc_fd) fd = mc_file_open(path, NULL, error);
    if (fd < 0)
        return false;
    char buffer[HEAD_SIZE];
    ssize_t got = mc_read_at(fd, buffer, sizeof buffer, 0);
    if (got < 0)
        return mc_fail_errno(error, "cannot read %s", path);
    mc_str head = {buffer, (size_t)got};
    g_autoptr(GBytes) text = mc_text_sniff(head);
    GError *failure = NULL;
    if (mc_str_has_prefix(head, MC_SQLITE_MAGIC))
        mc_units_of_sqlite(path, sink, &failure);
    else if (mc_lmdb_format(head))
        units_of_lmdb(path, sink, &failure);
    else if (mc_rdb_sniff(head))
        units_of_rdb(path, sink, &failure);
    else if (mc_mongo_dump_sniff(path, head))
        mc_mongo_dump_walk(fd, path, offer_piece, (void *)sink, &failure);
    else if (mc_sql_dump_sniff(head))
        units_of_dump(fd, sink, &failure);
    else if (sink->syntax || mc_units_are_msgpack(path, head))
        mc_units_of_tree(path, sink->syntax ?: &mc_msgpack_syntax, sink, &failure);
    else if (text || !head.len)
        mc_units_of_text(path, text ? mc_str_of_bytes(text) : head, sink, &failure);
    else
        units_of_binary(path, sink, &failure);
    mc_units_offer_damage(sink, path, MC_STR(""), &failure);
    return mc_progress_add(0, error);
}

void mc_unit_leaves(const mc_unit *unit, mc_leaves *leaves)
{
    if (unit->kind == MC_UNIT_DAMAGE || unit->kind == MC_UNIT_FLAW)
        mc_leaves_unread(leaves, unit->value->text, unit->place);
    else if (unit->kind == MC_UNIT_VALUE || !unit->value->first)
        mc_leaves_of(leaves, unit->value, unit->place);
    else
        mc_leaves_of_row(leaves, unit->value, unit->place);
}
