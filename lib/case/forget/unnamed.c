/* Records that are the owner's though they do not say so. The list cannot know them by an owner,
 * so it gets a mark of each. */
#include "case/forget/forget_private.h"
#include "store/names.h"

/* Takes the last part off `path`. */
static mc_str last_part(mc_str *path)
{
    const char *slash = path->len ? memrchr(path->ptr, '/', path->len) : NULL;
    mc_str part = slash ? mc_str_between(slash + 1, mc_str_end(*path)) : *path;
    path->len -= part.len + (slash != NULL);
    return part;
}

bool mc_forget_names_file(const mc_forgetting *job, mc_str path)
{
    mc_str stem = last_part(&path);
    const char *dot = stem.len ? memrchr(stem.ptr, '.', stem.len) : NULL;
    return dot && mc_forget_is_id(job, mc_str_between(stem.ptr, dot)) &&
           (job->id_is_distinct || mc_name_lists(last_part(&path)) == MC_FIELD_OWNER);
}

static bool is_in_their_file(const mc_forgetting *job, const mc_record *record)
{
    return !record->owner.len &&
           (mc_forget_names_file(job, record->file) || mc_forget_names_file(job, record->path));
}

uint64_t mc_forget_text_hash(const mc_record *record)
{
    mc_identity identity = mc_record_identity(record);
    return mc_hash_chain(mc_hash((mc_str){(const char *)identity.bytes, sizeof identity.bytes}),
                         record->text.len ? mc_hash(record->text) : 0);
}

static uint64_t version_hash(const mc_record *record)
{
    return mc_hash_chain(mc_forget_text_hash(record),
                         record->owner.len ? mc_hash(record->owner) : 0);
}

/* Only a later run for the same owner can tell what it marks. */
static mc_digest reminder(const mc_forgetting *job, const char *domain, const mc_record *record)
{
    mc_identity identity = mc_record_identity(record);
    const mc_str parts[] = {mc_str_of(job->owner),
                            {(const char *)identity.bytes, sizeof identity.bytes},
                            record->owner,
                            record->text};
    mc_sha256 sha = mc_digest_start(domain);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        mc_sha256_add_part(&sha, parts[i].len ? parts[i] : MC_STR(""));
    return mc_sha256_finish(&sha);
}

#define THEIRS "memcase forgotten record 1"
#define QUOTES "memcase forgotten quote 1"

static bool has_reminder(const mc_forgetting *job, const char *domain, const mc_record *record)
{
    return job->marked && mc_tidied_has(job->marked, reminder(job, domain, record));
}

void mc_forget_adopt(mc_forgetting *job, const mc_record *record)
{
    mc_intmap_set(&job->adopted, version_hash(record), 1);
}

bool mc_forget_is_unnamed(const mc_forgetting *job, const mc_record *record)
{
    if (!job->owner || !record->store || record->state == MC_STATE_FRAME)
        return false;
    return is_in_their_file(job, record) ||
           (!record->owner.len && job->id_is_distinct && mc_forget_is_id(job, record->session)) ||
           (job->adopted.count && mc_intmap_get(&job->adopted, version_hash(record))) ||
           has_reminder(job, THEIRS, record);
}

static void add_mark(const mc_forgetting *job, GString *marks, mc_digest mark)
{
    if (!job->marked || !mc_tidied_has(job->marked, mark))
        g_string_append_len(marks, (const char *)mark.bytes, MC_MARK_BYTES);
}

void mc_forget_mark_unnamed(const mc_forgetting *job, const GPtrArray *records, GString *marks)
{
    for (guint i = 0; i < records->len; i++) {
        mc_record record = *(const mc_record *)records->pdata[i];
        if (record.state != MC_STATE_LIVE || record.has_own_data ||
            mc_forget_is_id(job, record.owner) || !mc_forget_is_unnamed(job, &record))
            continue;
        add_mark(job, marks, reminder(job, THEIRS, &record));
        /* A note may have nothing but its text to be known by. */
        mc_mark_kind kind = is_in_their_file(job, &record) ? MC_MARK_IN_FILE : MC_MARK_ANYWHERE;
        add_mark(job, marks, mc_tidied_mark(kind, &record));
    }
}

void mc_forget_mark_quote(const mc_forgetting *job, const mc_record *record, GString *marks)
{
    add_mark(job, marks, reminder(job, QUOTES, record));
}

bool mc_forget_was_quote(const mc_forgetting *job, const mc_record *record)
{
    return record->store && has_reminder(job, QUOTES, record);
}

static mc_digest thing_reminder(const mc_forgetting *job, mc_str thing)
{
    mc_sha256 sha = mc_digest_start("memcase forgotten referent 1");
    mc_sha256_add_part(&sha, mc_str_of(job->owner));
    mc_sha256_add_part(&sha, thing);
    return mc_sha256_finish(&sha);
}

void mc_forget_mark_thing(const mc_forgetting *job, mc_str thing, GString *marks)
{
    add_mark(job, marks, thing_reminder(job, thing));
}

bool mc_forget_was_thing(const mc_forgetting *job, mc_str thing)
{
    return job->marked && mc_tidied_has(job->marked, thing_reminder(job, thing));
}
