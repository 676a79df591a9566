#include "importers/kit/scope.h"

#include "importers/kit/payload.h"

static const char tenant_labels[] = "tenant tenants org orgs organization workspace company";
static const char owner_labels[] = "user users user_id owner uid customer";
static const char session_labels[] = "session sessions thread threads conversation agent agents";
/* Memories are kept by the person, so a single name beside one of these is their owner. */
static const char memory_words[] =
    "memories memory mem facts preferences profile profiles notes episodes semantic episodic";
static const char plain_words[] = "chat chats history messages message_store cache llm store "
                                  "checkpoint app data main memory-tool";
static const char nobody_words[] = "shared anonymous global public default common";

typedef struct {
    mc_str tenant, owner;
    mc_str names[2];
    size_t count;
    bool of_memories;
} reading;

static bool next_part(mc_str *rest, const char *separators, mc_str *part)
{
    size_t len = 0;
    while (len < rest->len && !(rest->ptr[len] && strchr(separators, rest->ptr[len])))
        len++;
    *part = (mc_str){rest->ptr, len};
    bool any = rest->len;
    *rest = mc_str_skip(*rest, len + 1);
    return any;
}

static void read_parts(reading *r, mc_str rest, const char *separators)
{
    for (mc_str part; next_part(&rest, separators, &part);) {
        if (mc_is_one_of(part, tenant_labels))
            next_part(&rest, separators, &r->tenant);
        else if (mc_is_one_of(part, owner_labels))
            next_part(&rest, separators, &r->owner);
        else if (mc_is_one_of(part, session_labels))
            next_part(&rest, separators, &part);
        else if (mc_is_one_of(part, memory_words))
            r->of_memories = true;
        else if (part.len && !mc_is_one_of(part, plain_words) && r->count < 2)
            r->names[r->count++] = part;
    }
}

static void settle(mc_reader *reader, mc_record *record, mc_field field, mc_str name,
                   const char *where)
{
    mc_str *target = field == MC_FIELD_TENANT ? &record->tenant : &record->owner;
    if (target->ptr || !name.len || mc_is_one_of(name, nobody_words))
        return;
    *target = name;
    mc_reader_field(reader, record->container, field, where);
}

void mc_scope_take(mc_reader *reader, mc_record *record, mc_str scope, const char *separators,
                   mc_scope_kind kind, const char *where)
{
    reading r = {0};
    read_parts(&r, scope, separators);
    if (r.tenant.len) {
        r.owner = r.owner.len ? r.owner : r.names[0];
    } else if (r.owner.len || r.count == 2) {
        r.tenant = r.names[0];
        r.owner = r.owner.len ? r.owner : r.names[1];
    } else if (r.of_memories) {
        r.owner = r.names[0];
    } else if (kind == MC_SCOPE_NAMESPACE) {
        r.tenant = r.names[0];
    }
    settle(reader, record, MC_FIELD_TENANT, r.tenant, where);
    settle(reader, record, MC_FIELD_OWNER, r.owner, where);
}
