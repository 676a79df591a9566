/* The invalidation list: texts that must not come back, under any id and from any backup.
 *
 * It holds fingerprints, never text or ids. It only grows: an entry is revoked, not removed. To
 * match records against it, see archive/list/matcher.h. */
#pragma once
#include "archive/ledger/ledger.h"
#include "meaning/meaning.h"
#include "store/record.h"
#include "text/fingerprint.h"
#include "text/imprint.h"

/* Schemes of their own, so that a release which cannot apply them calls nothing clean. */
#define MC_OWNER_SCHEME "mc-owner-1"
#define MC_MASK_SCHEME "mc-mask-1"
#define MC_UNNAMED_SCHEME "mc-unnamed-1" /* marks of a forgotten owner's records: see tidied.h */

/* Whose records an entry covers. A missing tenant or owner is a value, not a wildcard. */
typedef enum {
    MC_SCOPE_RECORD, /* the same tenant, owner and id */
    MC_SCOPE_OWNER,  /* the same tenant and owner */
    MC_SCOPE_TENANT,
    MC_SCOPE_EVERYWHERE,
} mc_scope;

const char *mc_scope_name(mc_scope scope);
/* Fails with MC_ERROR_USAGE. */
bool mc_scope_parse(const char *name, mc_scope *scope, GError **error);
/* Everywhere for a distinctive text that is poison; otherwise the owner. */
mc_scope mc_scope_default(const mc_record *record, bool poison);
/* The digest by which an entry of this scope knows a record's holder. */
mc_digest mc_scope_holder(mc_scope scope, const mc_record *record);

typedef enum {
    MC_PART_EXACT,
    MC_PART_CONTAINMENT,
    MC_PART_SIMILARITY,
    MC_PART_REASON,
    MC_PART_CLUES,
    MC_PART_MEANING,
    MC_PARTS
} mc_part;

/* Lent for as long as its list. */
typedef struct {
    const char *id;
    bool exception; /* an innocent verdict: it clears a record that other entries match */
    mc_scope scope;
    mc_digest holder;
    mc_digest record;       /* the holder at MC_SCOPE_RECORD */
    mc_time added, revoked; /* MC_TIME_NONE while it stands */
    const char *scheme;
    const char *origin; /* the fingerprint of the key it was imported from, or NULL if ours */
    const char *ref;    /* of the record it was made for, or NULL; never exported */
    unsigned operation; /* that made it, or 0 */

    /* What `parts` say. The fingerprints are only set if the scheme is known. */
    mc_digest exact;
    mc_digest beside; /* of an exception: the further text that was judged, if `has_beside` */
    bool has_beside;
    mc_containment containment; /* its `tokens` are 0 if the text is not distinctive */
    const uint32_t *shingles;   /* ascending; none if erased or not exported */
    size_t shingle_count;
    /* Of a value, the one that finds it. Of a text, its clues, which are for review: its rare
     * identifiers, or if it is not distinctive the whole of it. None if erased. */
    const mc_imprint *imprints;
    size_t imprint_count;
    mc_str salt;
    mc_str marks;           /* see archive/list/tidied.h */
    const mc_gist *gist;    /* NULL if the model was absent, or if erased or not exported */
    const char *reason;     /* or NULL */
    mc_str parts[MC_PARTS]; /* as salted JSON objects; unknown where absent */
} mc_invalidation;

static inline bool mc_invalidation_stands(const mc_invalidation *entry)
{
    return entry->revoked == MC_TIME_NONE;
}

/* Whether it bans a value wherever that occurs, and is not made for a text. */
bool mc_invalidation_is_value(const mc_invalidation *entry);
/* Whether it is such a value that is masked, while the rest of its record stays. */
bool mc_invalidation_is_mask(const mc_invalidation *entry);
/* Whether it covers all that its holder, a forgotten owner, has. */
bool mc_invalidation_is_owner(const mc_invalidation *entry);
/* Whether it is either of those. `entry` may be NULL. */
bool mc_invalidation_forgets(const mc_invalidation *entry);
bool mc_invalidation_is_known(const mc_invalidation *entry);
/* Whether it stands, and is made for a text that is long enough to mean something. */
bool mc_invalidation_wants_gist(const mc_invalidation *entry);
void mc_invalidation_put_json(GString *out, const mc_invalidation *entry);

typedef struct mc_list mc_list;

/* The archive's list as it is now. This is the only way to it, and fails with MC_ERROR_VERIFY
 * unless the ledger is as it was signed. */
mc_list *mc_list_load(mc_archive *archive, GError **error);
void mc_list_free(mc_list *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_list, mc_list_free)

/* Every mc_invalidation, oldest first, revoked ones included. */
const GPtrArray *mc_list_entries(const mc_list *list);
const mc_invalidation *mc_list_find(const mc_list *list, const char *id);
/* The entries that were made for the record with this ref, or NULL. */
const GPtrArray *mc_list_made_for(const mc_list *list, const char *ref);
/* How many standing entries cannot be applied, their scheme being unknown. While there are any,
 * nothing may be called clean. */
size_t mc_list_unknown(const mc_list *list);
/* A digest of its entries and revocations, the same in the archive and in an export. */
mc_digest mc_list_head(const mc_list *list);

/* The calls below alter `list` at once and the archive when `change` commits. If it does not,
 * load the list again. With a NULL `change` they alter only `list`, which suits a dry run. */

typedef struct {
    mc_scope scope;
    const char *ref; /* these three may be left out */
    unsigned operation;
    const char *reason;
} mc_list_request;

/* Invalidates the record's text, and revokes any exception that would clear that record. A record
 * without text is covered at MC_SCOPE_RECORD, whatever was asked. With a `change`, the entry gets
 * a gist if the model is installed and sound. */
const mc_invalidation *mc_list_add(mc_list *list, mc_change *change, const mc_record *record,
                                   const mc_list_request *request, GError **error);
/* Gives a gist to each entry that wants one and was made for one of `texts` (mc_str), and adds
 * their number to `*added`. */
bool mc_list_add_gists(mc_list *list, mc_change *change, mc_meaning *meaning, const GArray *texts,
                       size_t *added, GError **error);
bool mc_list_lacks_gists(const mc_list *list);
/* Bans an address, domain, account or key in all texts of `holder`'s scope. Fails with
 * MC_ERROR_USAGE if it is too short or too long. */
const mc_invalidation *mc_list_add_value(mc_list *list, mc_change *change, mc_str value,
                                         const mc_record *holder, const mc_list_request *request,
                                         GError **error);
/* The same for a value that is to be masked everywhere. */
bool mc_list_add_mask(mc_list *list, mc_change *change, mc_str value, GError **error);
/* An empty list, of no archive. */
mc_list *mc_list_new(void);
/* Covers every record of this tenant and owner. Does nothing if an entry does so already. */
bool mc_list_add_owner(mc_list *list, mc_change *change, mc_str tenant, mc_str owner,
                       GError **error);
/* That entry, or NULL. */
const mc_invalidation *mc_list_find_owner(const mc_list *list, mc_str tenant, mc_str owner);
/* Clears the record, and the same text under the same owner where that only quotes an entry. */
bool mc_list_add_exception(mc_list *list, mc_change *change, const mc_record *record,
                           const char *ref, GError **error);
bool mc_list_revoke_exceptions(mc_list *list, mc_change *change, const mc_record *record,
                               GError **error);
/* Does nothing to an entry that is revoked already. */
bool mc_list_revoke(mc_list *list, mc_change *change, const mc_invalidation *entry, GError **error);

/* One signed file that a host without the archive can use. Shingles and gists let a reader guess
 * the text, so they go only `with_similarity`. */
GString *mc_list_export(const mc_list *list, const mc_key *key, bool with_similarity);
/* Reads such a file, as mc_signed_read() does. */
mc_list *mc_list_read(const char *path, const GArray *pinned, GError **error);
/* For a list that was read from a file: its signer's fingerprint, and whether that was pinned.
 * NULL and true for an archive's. */
const char *mc_list_signer(const mc_list *list);
bool mc_list_is_authenticated(const mc_list *list);

typedef struct {
    size_t added, revoked;
    size_t foreign; /* revocations left unapplied: the entry is not that signer's */
} mc_list_merge;

/* Merges `incoming`, from mc_list_read(). Nothing revoked ever stands again. */
bool mc_list_import(mc_list *list, mc_change *change, const mc_list *incoming, mc_list_merge *merge,
                    GError **error);

/* Whether the entry was made for this text, compared folded. */
bool mc_invalidation_is_of(const mc_invalidation *entry, mc_str text);
