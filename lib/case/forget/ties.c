/* The first pass finds what names the owner, and each further one what refers to that. A thing is
 * what a reference leads to: a key of a table, or an id among the objects of one kind. */
#include "case/forget/ties.h"
#include "case/forget/forget_private.h"
#include "case/forget/keys.h"
#include "case/forget/objects.h"
#include "format/json_out.h"
#include "store/fields.h"
#include "store/names.h"
#include "store/table/cells.h"
#include "store/table/naming.h"
#include "store/table/row_record.h"

enum { MOST_PASSES = 8, DISTINCT_ID = 8 };

/* Weakest first. */
typedef enum {
    UNTIED,
    NAMES,  /* it holds their id, and may be someone else's: an approval */
    THEIRS, /* it is about nobody else */
    SURELY, /* and so is what lies in it */
    ADOPTED /* the same, though it names no owner */
} tie;

/* What is known of a thing. */
enum { IS_THEIRS = 1, IS_SURE = 2, IS_USER = 4, IS_OTHERS = 8 };

typedef struct {
    uint64_t hash;
    char *json;
} exported;

struct mc_ties {
    mc_intmap things, kinds, files, marked, seen;
    mc_intmap adopted; /* mc_object_hash(), and session_hash() */
    GArray *exported;
    GString *marks;
    int pass;
    bool grew;
};

typedef struct {
    mc_forgetting *job;
    const mc_object *object;
    tie tie;
    mc_str by; /* the member that ties it */
    mc_str id, session;
    const mc_value *owner; /* its surest owner field */
} judging;

static uint64_t pair_hash(const char *first, mc_str second)
{
    return mc_hash_chain(mc_hash(mc_str_of(first)), second.len ? mc_hash(second) : 0);
}

static uint64_t session_hash(const mc_store *store, mc_str session)
{
    return mc_hash_chain(pair_hash(store->name, session), 1);
}

static mc_str thing(const mc_object *object, mc_str scope, mc_str kind, mc_str id)
{
    return mc_arena_join(object->arena, mc_arena_join(object->arena, scope, '\n', kind), '\n', id);
}

static mc_str store_of(const mc_object *object)
{
    return mc_str_of(object->store->name);
}

/* An application may keep each kind in a file of its own. */
static mc_str folder_of(const mc_object *object)
{
    const char *path = object->store->location, *slash = strrchr(path, '/');
    return object->file && slash ? mc_str_between(path, slash + 1) : mc_str_of(path);
}

static mc_str list_of(const mc_object *object)
{
    if (object->table)
        return mc_table_root(object->table)->base;
    mc_str name = object->list;
    if (!name.len && object->file) {
        mc_str rest = mc_str_of(strrchr(object->file->location, '/') + 1);
        mc_str_next(&rest, '.', &name);
    }
    return name;
}

static bool is_authorship(mc_str plain)
{
    mc_table_name_cut(&plain, "userid id");
    g_autofree char *name = mc_str_dup(plain);
    return g_strv_contains((const char *[]){"createdby", "creator", "author", "authoredby",
                                            "writtenby", "postedby", "sender", "sentby", "ownedby",
                                            NULL},
                           name);
}

static bool is_others(const judging *j)
{
    return j->owner && !mc_forget_is_id(j->job, mc_value_text(j->owner, j->object->arena));
}

static void raise_tie(judging *j, tie to, mc_str by)
{
    if (to > j->tie) {
        j->tie = to;
        j->by = by;
    }
}

static void note_fields(const mc_value *member, void *data)
{
    judging *j = data;
    const mc_name_sense *meaning = mc_name_meaning(member->name);
    if (meaning->field != MC_FIELD_OWNER && meaning->field != MC_FIELD_SESSION)
        return;
    mc_str text = mc_value_text(member, j->object->arena);
    if (text.len && meaning->field == MC_FIELD_SESSION)
        j->session = j->session.len ? j->session : text;
    else if (text.len && (!j->owner || meaning->rank < mc_name_meaning(j->owner->name)->rank))
        j->owner = member;
}

static void follow(judging *j, mc_str to, mc_str by, bool is_session)
{
    struct mc_ties *ties = j->job->ties;
    uint64_t hash = mc_hash(to), known = mc_intmap_get(&ties->things, hash);
    if (known & IS_USER) {
        bool wrote = is_authorship(mc_table_name_plain(j->object->arena, by)) && !is_others(j);
        raise_tie(j, wrote && known & IS_SURE ? ADOPTED : NAMES, by);
    } else if (is_others(j)) {
        return;
    } else if (known & IS_THEIRS) {
        raise_tie(j, is_session && known == (IS_THEIRS | IS_SURE) ? ADOPTED : THEIRS, by);
        if (!j->owner && mc_intmap_add(&ties->marked, hash, 1) == 1)
            mc_forget_mark_thing(j->job, to, ties->marks);
    } else if (!known && !j->owner && mc_forget_was_thing(j->job, to)) {
        raise_tie(j, THEIRS, by);
    }
}

static void follow_keys(judging *j)
{
    const mc_object *o = j->object;
    for (const mc_table *table = o->table; table; table = mc_table_above(table)) {
        for (guint i = 0; i < table->references->len; i++) {
            const mc_foreign_key *key = table->references->pdata[i];
            mc_str by = ((const mc_column *)key->columns->pdata[0])->name;
            mc_str id = mc_cells_key(o->members, key->columns, key->parent_columns, o->arena);
            if (id.len)
                follow(j, thing(o, store_of(o), key->parent->name, id), by,
                       mc_fields_classify(by) == MC_FIELD_SESSION);
        }
    }
}

static bool is_foreign_key(const mc_table *table, mc_str column)
{
    return table && mc_table_refers_by(table, column);
}

static void follow_name(judging *j, mc_str by, mc_str kind, mc_str id)
{
    const mc_object *o = j->object;
    bool is_here = mc_intmap_get(&j->job->ties->kinds, pair_hash(o->store->name, kind));
    follow(j, thing(o, is_here ? store_of(o) : folder_of(o), kind, id), by,
           mc_fields_classify(by) == MC_FIELD_SESSION && (is_here || id.len >= DISTINCT_ID));
}

static void judge_member(const mc_value *member, void *data)
{
    judging *j = data;
    const mc_object *o = j->object;
    mc_field field = mc_fields_classify(member->name);
    mc_str kind = mc_table_name_plain(o->arena, member->name);
    bool is_author = is_authorship(kind);
    bool refers = mc_table_name_cut(&kind, "ids id") || field == MC_FIELD_SESSION;
    if (!is_author && !refers && field != MC_FIELD_OWNER)
        return;
    bool is_party = is_author || field == MC_FIELD_OWNER ||
                    (refers && mc_fields_classify(kind) == MC_FIELD_OWNER);
    const mc_value *item = member->type == MC_VALUE_ARRAY ? member->first : member;
    for (; item; item = item == member ? NULL : item->next) {
        mc_str id = mc_value_text(item, o->arena);
        if (id.len && is_party && mc_forget_is_id(j->job, id))
            raise_tie(j, member == j->owner ? SURELY : NAMES, member->name);
        else if (id.len && !is_party && j->job->ties->pass &&
                 !is_foreign_key(o->table, member->name))
            follow_name(j, member->name, mc_table_plain_stem(kind), id);
    }
}

static mc_str id_of(const mc_object *object)
{
    if (object->table && object->table->key->len == 1)
        return mc_cells_id(object->table, object->members, object->arena);
    mc_str kind = mc_table_name_stem(list_of(object), object->arena), id = object->members->name;
    mc_value_each (member, object->members) {
        mc_str name = mc_table_name_plain(object->arena, member->name);
        if (mc_str_is(name, "id"))
            return mc_value_text(member, object->arena);
        if (mc_str_is(name, "uuid") ||
            (mc_table_name_cut(&name, "id") && mc_str_equal(mc_table_plain_stem(name), kind)))
            id = mc_value_text(member, object->arena);
    }
    return id;
}

static bool lists_users(const mc_object *object)
{
    const GPtrArray *keys = object->table ? object->table->referrers : NULL;
    for (guint i = 0; keys && i < keys->len; i++) {
        const GPtrArray *columns = ((const mc_foreign_key *)keys->pdata[i])->columns;
        const mc_name_sense *meaning =
            mc_name_meaning(((const mc_column *)columns->pdata[0])->name);
        if (columns->len == 1 && meaning->field == MC_FIELD_OWNER && !meaning->rank)
            return true;
    }
    return mc_name_lists(list_of(object)) == MC_FIELD_OWNER;
}

static judging judge(mc_forgetting *job, const mc_object *object)
{
    judging j = {.job = job, .object = object, .id = id_of(object)};
    const char *tenant = job->request.tenant;
    mc_object_members(object, note_fields, &j);
    if (tenant && object->tenant.len && !mc_str_is(object->tenant, tenant))
        return j;
    if (lists_users(object) && mc_forget_is_id(job, j.id))
        raise_tie(&j, SURELY, MC_STR("id"));
    mc_object_members(object, judge_member, &j);
    if (job->ties->pass)
        follow_keys(&j);
    /* Another tenant may use the id, and a map may name another field as the owner. */
    bool is_mapped = object->store->map && object->store->map->rules->len;
    if (j.tie == SURELY && ((tenant && !object->tenant.len) || is_mapped))
        j.tie = THEIRS;
    return j;
}

static void learn(struct mc_ties *ties, mc_str about, uint64_t what)
{
    uint64_t hash = mc_hash(about), known = mc_intmap_get(&ties->things, hash);
    ties->grew |= what & ~known & ~(uint64_t)IS_OTHERS;
    mc_intmap_set(&ties->things, hash, known | what);
}

static void learn_things(const judging *j, mc_str kind, uint64_t what)
{
    const mc_object *o = j->object;
    struct mc_ties *ties = j->job->ties;
    if (j->id.len && !(what & IS_USER)) {
        learn(ties, thing(o, store_of(o), kind, j->id), what);
        learn(ties, thing(o, folder_of(o), kind, j->id), what);
    }
    for (const mc_table *table = o->table; table; table = mc_table_above(table)) {
        for (guint i = 0; i < table->referrers->len; i++) {
            const GPtrArray *columns =
                ((mc_foreign_key *)table->referrers->pdata[i])->parent_columns;
            mc_str key = mc_cells_key(o->members, columns, columns, o->arena);
            if (key.len)
                learn(ties, thing(o, store_of(o), table->name, key), what);
        }
    }
}

static void keep(struct mc_ties *ties, const mc_object *object, uint64_t hash)
{
    g_autoptr(GString) json = g_string_new("{");
    mc_json_put_text(json, "store", object->store->name);
    mc_json_put_str(json, "container", object->list);
    mc_json_put_value(json, "stored", object->members);
    g_string_append_c(json, '}');
    if (mc_intmap_add(&ties->seen, mc_hash(mc_str_of_string(json)), 1) == 1)
        g_array_append_vals(ties->exported, &(exported){hash, g_strdup(json->str)}, 1);
}

static bool note_object(const mc_object *object, void *data)
{
    mc_forgetting *job = data;
    struct mc_ties *ties = job->ties;
    judging j = judge(job, object);
    mc_str kind = mc_table_name_stem(list_of(object), object->arena);
    if (j.id.len && !ties->pass)
        mc_intmap_set(&ties->kinds, pair_hash(object->store->name, kind), 1);
    if (j.tie < THEIRS) {
        if (j.owner && !ties->pass && (job->marked || mc_name_is_for_sessions(list_of(object))))
            learn_things(&j, kind, IS_OTHERS);
        return true;
    }
    bool is_user = lists_users(object);
    /* Another user is not theirs for having been invited by them. */
    if (is_user && !mc_forget_is_id(job, j.id) && (!j.owner || is_others(&j)))
        return true;
    learn_things(&j, kind, (is_user ? IS_USER : IS_THEIRS) | (j.tie >= SURELY ? IS_SURE : 0));
    uint64_t hash = mc_object_hash(object);
    if (j.tie == ADOPTED && (object->table || object->members->raw.ptr))
        mc_intmap_set(&ties->adopted, hash, 1);
    if (j.tie == ADOPTED && !object->table && mc_fields_classify(j.by) == MC_FIELD_SESSION &&
        !job->request.tenant)
        mc_intmap_set(&ties->adopted, session_hash(object->store, j.session), 1);
    if (object->file)
        mc_intmap_set(&ties->files, pair_hash(object->store->name, mc_str_of(object->file->name)),
                      1);
    keep(ties, object, hash);
    return true;
}

bool mc_ties_find(mc_forgetting *job, const GPtrArray *stores, GError **error)
{
    if (!job->owner)
        return true;
    struct mc_ties *ties = job->ties = g_new0(struct mc_ties, 1);
    ties->exported = g_array_new(FALSE, FALSE, sizeof(exported));
    ties->marks = g_string_new(NULL);
    do {
        ties->grew = !ties->pass && job->marked;
        for (guint i = 0; i < stores->len; i++) {
            if (!mc_objects_each(stores->pdata[i], note_object, job, error))
                return false;
        }
    } while (++ties->pass < MOST_PASSES && ties->grew);
    return true;
}

void mc_ties_free(struct mc_ties *ties)
{
    if (!ties)
        return;
    mc_intmap *maps[] = {&ties->things, &ties->kinds, &ties->files,
                         &ties->marked, &ties->seen,  &ties->adopted};
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
        mc_intmap_clear(maps[i]);
    for (guint i = 0; i < ties->exported->len; i++)
        g_free(g_array_index(ties->exported, exported, i).json);
    g_array_unref(ties->exported);
    g_string_free(ties->marks, TRUE);
    g_free(ties);
}

bool mc_ties_exist(const mc_forgetting *job)
{
    return job->ties && job->ties->exported->len;
}

bool mc_ties_claim(const mc_forgetting *job, const mc_record *record)
{
    const mc_intmap *adopted = job->ties ? &job->ties->adopted : NULL;
    return adopted && adopted->count && !record->owner.len &&
           (mc_intmap_get(adopted, mc_object_hash_of_record(record)) ||
            (record->session.len &&
             mc_intmap_get(adopted, session_hash(record->store, record->session))));
}

bool mc_ties_were_in_file(const mc_forgetting *job, const mc_record *record)
{
    return job->ties &&
           mc_intmap_get(&job->ties->files, pair_hash(record->store->name, record->file));
}

void mc_ties_mark(const mc_forgetting *job, GString *marks)
{
    if (job->ties)
        mc_str_append(marks, mc_str_of_string(job->ties->marks));
}

void mc_ties_export(const mc_forgetting *job, GString *out, const char *name)
{
    g_auto(mc_intmap) records = {0};
    for (guint i = 0; i < job->own->len; i++)
        mc_intmap_set(&records, mc_object_hash_of_record(job->own->pdata[i]), 1);
    mc_json_begin_array(out, name);
    for (guint i = 0; job->ties && i < job->ties->exported->len; i++) {
        const exported *object = &g_array_index(job->ties->exported, exported, i);
        if (!mc_intmap_get(&records, object->hash))
            mc_json_put_raw(out, NULL, mc_str_of(object->json));
    }
    mc_json_end_array(out);
}

typedef struct {
    mc_forgetting *job;
    GHashTable *told;
} checking;

static void tell_key(const mc_value *member, void *data)
{
    const judging *j = data;
    mc_str key = mc_member_naming_them(j->job, member, is_others(j));
    if (key.len)
        mc_keys_tell(j->job, j->object->store, j->object->list, key, !is_others(j));
}

static void tell_keys(const checking *c, judging j)
{
    const mc_object *object = j.object;
    const char *tenant = c->job->request.tenant;
    g_autofree char *list = mc_str_dup(object->list);
    if (!(tenant && object->tenant.len && !mc_str_is(object->tenant, tenant)) &&
        !g_hash_table_contains(c->told, list))
        mc_object_members(object, tell_key, &j);
}

static bool tell_object(const mc_object *object, void *data)
{
    const checking *c = data;
    judging j = judge(c->job, object);
    /* Their row in a table of users has been blanked. */
    bool is_blanked =
        object->table && mc_name_lists(list_of(object)) == MC_FIELD_OWNER && j.tie >= THEIRS;
    if (j.tie && !is_blanked && g_hash_table_add(c->told, mc_str_dup(object->list)))
        g_ptr_array_add(
            c->job->left,
            g_strdup_printf("%s: %s%.*s %s by %.*s, and may not be memory; remove or change those",
                            object->store->name, object->list.len ? "entries of " : "entries",
                            MC_STR_ARG(object->list),
                            j.tie == NAMES ? "name the owner" : "are tied to the owner",
                            MC_STR_ARG(j.by)));
    if (!j.tie)
        tell_keys(c, j);
    return !j.tie;
}

bool mc_ties_check(mc_forgetting *job, const mc_store *store, GHashTable *told, GError **error)
{
    return !job->ties || mc_objects_each(store, tell_object, &(checking){job, told}, error);
}
