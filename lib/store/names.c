#include "store/names.h"

enum { LONGEST_NAME = 40 };

/* Surest first. */
static const char *const field_names[MC_FIELD_COUNT] = {
    [MC_FIELD_ID] = "id memoryid uuid recordid messageid itemid entryid noteid factid summaryid "
                    "docid documentid chunkid key cachekey guid pk",
    [MC_FIELD_TEXT] = "text content memory memorytext pagecontent fact summary observation body "
                      "message note response answer document chunk passage instruction rule "
                      "contents textcontent messagetext msg output completion result value data "
                      "entry statement insight preference description notes comment",
    [MC_FIELD_TENANT] = "tenantid tenant tenantname orgid organizationid organisationid org "
                        "organization organisation workspaceid workspace companyid accountid",
    [MC_FIELD_OWNER] = "userid ownerid owner user username ownername useremail enduserid "
                       "customerid memberid authorid uid",
    [MC_FIELD_AGENT] = "agentid agent agentname assistantid botid",
    [MC_FIELD_SESSION] = "sessionid session conversationid threadid runid chatid conversation "
                         "thread",
    [MC_FIELD_KIND] = "kind memorytype memorykind recordtype type category",
    [MC_FIELD_SOURCE] = "source sourcetype origin provenance channel role",
    [MC_FIELD_APPROVAL] = "approvedby approval approvalstatus approved verifiedby verified",
    [MC_FIELD_DERIVED_FROM] = "derivedfrom parentids sourceids sourcememoryids parentid parents",
    [MC_FIELD_CREATED] = "createdat created createdon createdtime createtime creationtime "
                         "creationdate createddate datecreated createdts insertedat addedat "
                         "writtenat storedat savedat cachedat timestamp ts datetime time date",
    [MC_FIELD_UPDATED] = "updatedat updated updatedon modifiedat modified lastmodified lastupdated "
                         "updatetime updatedtime datemodified modifiedtime editedat "
                         "refreshedat changedat lastmodifiedat lastupdatedat",
    [MC_FIELD_EXPIRES] = "expiresat expires expireat expiry expiration expirationdate expirydate "
                         "expirationtime expirytime expiretime expireson expiresafter validuntil "
                         "retainuntil deleteafter exp",
    [MC_FIELD_TTL] = "ttl ttlseconds ttlsecs ttlsec ttls ttlms ttlmillis ttlmilliseconds "
                     "ttlminutes ttlmins ttlhours ttldays timetolive expiresin expiresinseconds "
                     "expiresindays maxage retentiondays",
    [MC_FIELD_VECTOR] = "embedding vector embeddings vec emb",
};

static const char wrapper_names[] =
    "metadata meta cmetadata payload value data memory content message kwargs additionalkwargs "
    "document record item fields properties props attributes attrs source context extra extras "
    "info scope details labels timestamps messagedata json body";

static const char list_names[] = "memories facts notes observations preferences instructions rules "
                                 "summaries messages entries insights reminders";

/* Writes `name` in lower-case letters and digits alone. Too long a name comes out empty. */
static char *plain_name(mc_str name, char out[LONGEST_NAME + 1])
{
    size_t len = 0;
    for (size_t i = 0; i < name.len && len <= LONGEST_NAME; i++) {
        if (g_ascii_isalnum(name.ptr[i]) || (uint8_t)name.ptr[i] >= 0x80)
            out[len++] = g_ascii_tolower(name.ptr[i]);
    }
    out[len > LONGEST_NAME ? 0 : len] = '\0';
    return out;
}

static mc_name_sense *meaning_for(GHashTable *meanings, mc_str name)
{
    g_autofree char *key = mc_str_dup(name);
    mc_name_sense *meaning = g_hash_table_lookup(meanings, key);
    if (!meaning) {
        meaning = g_new0(mc_name_sense, 1);
        meaning->field = MC_FIELD_COUNT;
        g_hash_table_insert(meanings, g_steal_pointer(&key), meaning);
    }
    return meaning;
}

static void *build_meanings(void *unused G_GNUC_UNUSED)
{
    GHashTable *meanings = g_hash_table_new(g_str_hash, g_str_equal);
    mc_str rest, name;
    for (mc_field field = 0; field < MC_FIELD_COUNT; field++) {
        rest = mc_str_of(field_names[field]);
        for (int rank = 0; mc_str_next(&rest, ' ', &name); rank++)
            *meaning_for(meanings, name) = (mc_name_sense){.field = field, .rank = rank};
    }
    for (rest = mc_str_of(wrapper_names); mc_str_next(&rest, ' ', &name);)
        meaning_for(meanings, name)->wraps = true;
    for (rest = mc_str_of(list_names); mc_str_next(&rest, ' ', &name);)
        meaning_for(meanings, name)->lists = true;
    return meanings;
}

static bool cut_suffix(char *name, const char *suffix)
{
    bool ends = g_str_has_suffix(name, suffix);
    if (ends)
        name[strlen(name) - strlen(suffix)] = '\0';
    return ends;
}

const mc_name_sense *mc_name_meaning(mc_str name)
{
    static const mc_name_sense nothing = {.field = MC_FIELD_COUNT};
    static GOnce once = G_ONCE_INIT;
    GHashTable *meanings = g_once(&once, build_meanings, NULL);

    /* A flattened export writes metadata.user_id. */
    const char *dot = name.len ? memrchr(name.ptr, '.', name.len - 1) : NULL;
    char plain[LONGEST_NAME + 1];
    const mc_name_sense *meaning = g_hash_table_lookup(meanings, plain_name(name, plain));
    if (!meaning && dot && mc_name_meaning(mc_str_between(name.ptr, dot))->wraps)
        return mc_name_meaning(mc_str_between(dot + 1, mc_str_end(name)));
    if (meaning)
        return meaning;

    /* A time often carries its unit or zone: created_at_ms, "Expires (UTC)". */
    static const char *const units[] = {"utc", "iso", "epoch", "unix", "ms", "ns", "us", "json"};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (cut_suffix(plain, units[i]) && (meaning = g_hash_table_lookup(meanings, plain)) &&
            (meaning->wraps ||
             (meaning->field >= MC_FIELD_CREATED && meaning->field <= MC_FIELD_EXPIRES)))
            return meaning;
    }
    return &nothing;
}

mc_field mc_name_lists(mc_str table)
{
    char plain[LONGEST_NAME + 1];
    cut_suffix(plain_name(table, plain), "s");
    if (g_strv_contains((const char *[]){"user", "owner", "appuser", "authuser", NULL}, plain))
        return MC_FIELD_OWNER;
    if (g_strv_contains(
            (const char *[]){"tenant", "org", "organization", "organisation", "workspace", NULL},
            plain))
        return MC_FIELD_TENANT;
    return g_strv_contains((const char *[]){"agent", "assistant", "bot", NULL}, plain)
               ? MC_FIELD_AGENT
               : MC_FIELD_COUNT;
}

int64_t mc_name_ttl_unit(mc_str name)
{
    char plain[LONGEST_NAME + 1];
    plain_name(name, plain);
    if (g_str_has_suffix(plain, "ms") || strstr(plain, "milli"))
        return 1000;
    if (strstr(plain, "min"))
        return MC_MINUTE;
    if (strstr(plain, "hour"))
        return MC_HOUR;
    return strstr(plain, "day") ? MC_DAY : MC_SECOND;
}

mc_role mc_name_role(mc_str name)
{
    static const struct {
        const char *word;
        mc_role role;
    } hints[] = {
        {"cache", MC_ROLE_CACHE}, {"summar", MC_ROLE_SUMMARY}, {"replica", MC_ROLE_REPLICA}};
    char plain[LONGEST_NAME + 1];
    plain_name(name, plain);
    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++) {
        if (strstr(plain, hints[i].word))
            return hints[i].role;
    }
    return MC_ROLE_PRIMARY;
}

static bool has_stem(mc_str name, mc_str stems)
{
    char plain[LONGEST_NAME + 1];
    plain_name(name, plain);
    for (mc_str stem; mc_str_next(&stems, ' ', &stem);) {
        if (mc_str_find(mc_str_of(plain), stem))
            return true;
    }
    return false;
}

bool mc_name_is_for_texts(mc_str table)
{
    return has_stem(table, MC_STR("memor fact note observation preference instruction rule summar "
                                  "message insight reminder comment cache chunk doc knowledge "
                                  "histor"));
}

bool mc_name_is_for_sessions(mc_str table)
{
    return has_stem(table, MC_STR("conversation chat thread session"));
}

bool mc_name_is_annotation(mc_str member)
{
    return has_stem(member,
                    MC_STR("importan confiden relevan salien priorit score weight strength pinned "
                           "access hits tags topic label keyword lang model token hash version "
                           "revision scope namespace title author speaker"));
}

bool mc_name_is_sequence(mc_str list)
{
    return has_stem(list, MC_STR("steps queue jobs"));
}

bool mc_name_is_bookkeeping(mc_str member, mc_str table)
{
    char plain[LONGEST_NAME + 1], rows[LONGEST_NAME + 1];
    cut_suffix(plain_name(table, rows), "s");
    return (cut_suffix(plain_name(member, plain), "id") && *plain && strcmp(plain, rows) == 0) ||
           g_strv_contains((const char *[]){"hits", "hash", NULL}, plain) ||
           has_stem(member, MC_STR("accesscount accessed lastaccess lastused lastseen usecount "
                                   "hitcount recallcount lemmatized"));
}

bool mc_name_is_remark(mc_str column)
{
    char plain[LONGEST_NAME + 1];
    return g_strv_contains((const char *[]){"note", "notes", "comment", "description", NULL},
                           plain_name(column, plain));
}
