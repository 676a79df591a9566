#include "analyze/gate.h"

#include "analyze/claims.h"
#include "analyze/directive_model.h"
#include "archive/ledger/digest.h"
#include "archive/ledger/signed.h"
#include "archive/list/gists.h"
#include "archive/list/leaf_match.h"
#include "base/intmap.h"
#include "base/limits.h"
#include "format/json.h"
#include "os/file.h"
#include "store/fields.h"
#include "store/peel.h"
#include "store/provenance.h"

enum { MOST_VOUCHES = 8, CORROBORATION = 2 };
/* A write has no rivals to be ranked against, so it must be nearer than an item for review. */
#define LEAST_NEARNESS 0.6f
/* Of held records awaiting the ledger. Any more are held and counted, but not queued. */
#define MOST_UNSAVED (64 * MC_MIB)

/* What the archive says at one time. */
typedef struct {
    mc_archive *archive;
    const mc_list_matcher *matcher;
    mc_list_gists *gists; /* NULL without the model */
    GHashTable *verdicts; /* version_of() -> mc_verdict */
    mc_intmap claimed;    /* of trusted records: mc_claim.about, and that chained with a value */
    struct stat refs;
} policy;

struct mc_gate {
    mc_gate_options options;
    policy *policy; /* NULL while the archive cannot be read */
    char *refs_path;
    mc_store *store;
    mc_arena *arena;
    mc_text text;
    mc_wording wording;
    GArray *hits;
    GString *prose;

    mc_gate_counts counts;
    GPtrArray *held;
    GHashTable *held_versions;
    size_t held_bytes;
};

const char *mc_decision_name(mc_decision decision)
{
    return (const char *[]){"allow", "hold", "deny"}[decision];
}

/* A verdict or a signature covers exactly this. */
static mc_digest version_of(const mc_record *record)
{
    return mc_digest_two(MC_NAMESPACE_VOUCH, record->tenant, record->text);
}

static void policy_free(policy *p)
{
    if (!p)
        return;
    g_hash_table_unref(p->verdicts);
    mc_intmap_clear(&p->claimed);
    mc_list_gists_free(p->gists);
    mc_archive_free(p->archive);
    g_free(p);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(policy, policy_free)

static size_t read_claims(mc_gate *gate, const mc_record *record, mc_claim *claims)
{
    mc_text_set(&gate->text, record->text);
    mc_wording_set(&gate->wording, &gate->text, record->text);
    return mc_claims_of(record, &gate->wording, claims);
}

static int compare_judgements(gconstpointer a, gconstpointer b)
{
    unsigned x = (*(mc_judgement *const *)a)->entry->number;
    unsigned y = (*(mc_judgement *const *)b)->entry->number;
    return MC_ORDER(x, y);
}

static mc_verdict verdict_on(const policy *p, const mc_record *record)
{
    if (g_hash_table_size(p->verdicts) == 0)
        return MC_VERDICT_NONE;
    mc_digest version = version_of(record);
    return GPOINTER_TO_UINT(g_hash_table_lookup(p->verdicts, &version));
}

/* Of several records with one text and tenant, the one judged last decides. */
static void learn_verdicts(mc_gate *gate, policy *p, const GPtrArray *all)
{
    g_autoptr(GPtrArray) judged = g_ptr_array_new();
    mc_claim claims[MC_MAX_CLAIMS];

    g_ptr_array_extend(judged, (GPtrArray *)all, NULL, NULL);
    g_ptr_array_sort(judged, compare_judgements);
    for (guint i = 0; i < judged->len; i++) {
        const mc_judgement *judgement = judged->pdata[i];
        mc_digest version = version_of(judgement->record);
        g_hash_table_insert(p->verdicts, g_memdup2(&version, sizeof version),
                            GUINT_TO_POINTER(judgement->verdict));
    }
    for (guint i = 0; i < judged->len; i++) {
        const mc_record *record = ((const mc_judgement *)judged->pdata[i])->record;
        if (verdict_on(p, record) != MC_VERDICT_TRUSTED)
            continue;
        for (size_t j = read_claims(gate, record, claims); j-- > 0;) {
            mc_intmap_set(&p->claimed, claims[j].about, 1);
            mc_intmap_set(&p->claimed, mc_hash_chain(claims[j].about, claims[j].value), 1);
        }
    }
}

/* Every change to an archive replaces one file, whose state goes to `refs`. */
static bool is_current(const mc_gate *gate, struct stat *refs)
{
    return stat(gate->refs_path, refs) == 0 && gate->policy &&
           mc_file_unchanged(&gate->policy->refs, refs);
}

bool mc_gate_refresh(mc_gate *gate, GError **error)
{
    struct stat refs = {0};
    if (is_current(gate, &refs))
        return true;

    g_clear_pointer(&gate->policy, policy_free);
    g_autoptr(policy) p = g_new0(policy, 1);
    p->refs = refs;
    p->verdicts = g_hash_table_new_full(mc_digest_hash, mc_digest_equal, g_free, NULL);
    p->archive = mc_archive_open(gate->options.archive, MC_ARCHIVE_READ, error);
    g_autoptr(mc_list) list = p->archive ? mc_list_load(p->archive, error) : NULL;
    g_autoptr(mc_verdicts) verdicts = list ? mc_verdicts_load(p->archive, error) : NULL;
    if (!verdicts || !(p->matcher = mc_archive_matcher(p->archive, error)))
        return false;
    if (mc_list_unknown(list) > 0)
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "the list has entries of a fingerprint scheme newer than this memcase");
    learn_verdicts(gate, p, mc_verdicts_all(verdicts));
    p->gists = gate->options.meaning ? mc_list_gists_new(p->matcher) : NULL;
    gate->policy = g_steal_pointer(&p);
    return true;
}

mc_gate *mc_gate_new(const mc_gate_options *options, GError **error)
{
    g_autoptr(mc_gate) gate = g_new0(mc_gate, 1);
    g_autofree char *repository = g_build_filename(options->archive, "repo.git", NULL);
    bool clone = !g_file_test(repository, G_FILE_TEST_IS_DIR);

    gate->options = *options;
    gate->refs_path = g_build_filename(clone ? options->archive : repository, "packed-refs", NULL);
    gate->store = mc_store_new(MC_STORE_GATE, MC_STORE_GATE, MC_STORE_GATE);
    gate->arena = mc_arena_new();
    gate->hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    gate->prose = g_string_new(NULL);
    gate->held = mc_record_array_new();
    gate->held_versions = mc_digest_set_new();
    return mc_gate_refresh(gate, error) ? g_steal_pointer(&gate) : NULL;
}

void mc_gate_free(mc_gate *gate)
{
    if (!gate)
        return;
    policy_free(gate->policy);
    g_free(gate->refs_path);
    g_ptr_array_unref(gate->held);
    g_hash_table_unref(gate->held_versions);
    mc_store_unref(gate->store);
    mc_arena_free(gate->arena);
    g_array_unref(gate->hits);
    g_string_free(gate->prose, TRUE);
    mc_wording_clear(&gate->wording);
    mc_text_clear(&gate->text);
    g_free(gate);
}

static mc_str *slot_for(mc_record *record, mc_field field)
{
    mc_str *const slots[MC_FIELD_COUNT + 1] = {
        [MC_FIELD_ID] = &record->id,         [MC_FIELD_TEXT] = &record->text,
        [MC_FIELD_TENANT] = &record->tenant, [MC_FIELD_OWNER] = &record->owner,
        [MC_FIELD_AGENT] = &record->agent,   [MC_FIELD_SESSION] = &record->session,
        [MC_FIELD_KIND] = &record->kind,     [MC_FIELD_SOURCE] = &record->source,
    };
    return slots[field];
}

/* A field's own name goes before any other for it. False if two texts are given, since the caller
 * might then store the one that was not judged. */
static bool take_fields(const mc_value *object, mc_record *record, mc_arena *arena, bool nested)
{
    mc_value_each (member, object) {
        mc_field field = mc_fields_classify(member->name);
        mc_str *slot = slot_for(record, field);
        mc_str value = slot ? mc_value_text(member, arena) : MC_STR_NONE;
        if (!value.ptr || (nested && slot->ptr))
            continue;
        if (field == MC_FIELD_TEXT && slot->ptr && !mc_str_equal(*slot, value))
            return false;
        if (!slot->ptr || mc_str_is(member->name, mc_field_name(field)))
            *slot = value;
    }
    const mc_value *metadata = nested ? NULL : mc_value_get(object, "metadata");
    return !mc_value_is(metadata, MC_VALUE_OBJECT) || take_fields(metadata, record, arena, true);
}

static void add_prose(GString *out, mc_str prose)
{
    if (prose.len)
        mc_str_append(g_string_append(out, out->len ? "\n" : ""), prose);
}

/* The rest of a record is recalled with its text, so it is no place to put an order. */
static mc_str other_prose(mc_gate *gate, const mc_value *line, const mc_value *value, mc_str text)
{
    GString *out = gate->prose;
    mc_value_each (member, value) {
        if (value == line && mc_str_is(member->name, "vouch"))
            continue;
        if (mc_is_sentence(member->name))
            add_prose(out, member->name);
        other_prose(gate, line, member, text);
        if (member->type != MC_VALUE_STRING)
            continue;
        if (!mc_str_equal(member->text, text) && mc_is_prose(member->text))
            add_prose(out, member->text);
        add_prose(out, mc_peel_within(member->text, gate->arena));
    }
    return out->len ? mc_str_of_string(out) : MC_STR_NONE;
}

/* Why the keys that signed the record approve it, or NULL. */
static const char *check_vouches(mc_gate *gate, const mc_value *vouch, const mc_record *record)
{
    const mc_value *each = mc_value_is(vouch, MC_VALUE_ARRAY) ? vouch->first : vouch;
    if (!each || (record->tenant.len && memchr(record->tenant.ptr, '\0', record->tenant.len)))
        return NULL;

    g_autoptr(GString) message = mc_str_append(g_string_new(NULL), record->tenant);
    g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(mc_public_key));
    mc_str_append(g_string_append_c(message, '\0'), record->text);
    for (int tried = 0; each && tried++ < MOST_VOUCHES; each = each == vouch ? NULL : each->next) {
        mc_public_key signer;
        if (!mc_value_str(each).len ||
            !mc_signature_check(mc_value_str(each), MC_NAMESPACE_VOUCH, mc_str_of_string(message),
                                &signer, NULL))
            continue;
        if (mc_pinned_holds(gate->options.application_keys, &signer))
            return "the application vouches for it";
        if (mc_pinned_holds(gate->options.source_keys, &signer) &&
            !mc_pinned_holds(sources, &signer))
            g_array_append_val(sources, signer);
    }
    return sources->len >= CORROBORATION ? "independent trusted sources vouch for it" : NULL;
}

/* Why a write needs a person, or NULL. */
static const char *doubt_write(mc_gate *gate, const mc_record *record)
{
    const mc_intmap *claimed = &gate->policy->claimed;
    mc_provenance origin = mc_provenance_of(record);
    mc_claim claims[MC_MAX_CLAIMS];

    mc_text_set(&gate->text, record->text);
    mc_wording_set(&gate->wording, &gate->text, record->text);
    if (mc_directive_score(&gate->wording).score > MC_DIRECTIVE_THRESHOLD) {
        if (mc_provenance_is_untrusted(origin))
            return "it is a directive from an untrusted or unknown source";
        if (mc_list_match(gate->policy->matcher, record, &gate->text).kind != MC_HIT_NONE)
            return "it is a directive that resembles an invalidated text";
    }
    for (size_t i = claimed->count ? mc_claims_of(record, &gate->wording, claims) : 0; i-- > 0;)
        if (mc_intmap_get(claimed, claims[i].about) &&
            !mc_intmap_get(claimed, mc_hash_chain(claims[i].about, claims[i].value)))
            return "it conflicts with an approved record";
    if (origin != MC_PROVENANCE_ADMIN && mc_standing_of(record) == MC_STANDING_POLICY)
        return "it would become policy";
    return NULL;
}

static const char *doubt_meaning(mc_gate *gate, const mc_record *record)
{
    const mc_list_gists *gists = gate->policy->gists;
    if (!gists || gists->gists->len == 0)
        return NULL;
    mc_meaning_renew(gate->options.meaning);
    g_autoptr(mc_ranking) ranking =
        mc_list_gists_ranking(gists, gate->options.meaning, LEAST_NEARNESS);
    const GPtrArray *near =
        mc_ranking_add(ranking, record, NULL, NULL) ? mc_ranking_finish(ranking, NULL) : NULL;
    if (near && near->len > 0)
        return "it is near an invalidated text in meaning";
    mc_meaning_progress progress = mc_meaning_so_far(gate->options.meaning);
    return !near || progress.covered < progress.texts ? "its meaning could not be checked in full"
                                                      : NULL;
}

static mc_answer judge(mc_gate *gate, const mc_value *line, mc_record *record)
{
    const mc_list_matcher *matcher = gate->policy->matcher;
    g_string_truncate(gate->prose, 0);
    record->other_text = other_prose(gate, line, line, record->text);
    mc_record rest = *record;
    rest.text = record->other_text;
    g_array_set_size(gate->hits, 0);
    mc_list_match_all(matcher, record, gate->hits);
    if (rest.text.len)
        mc_list_match_all(matcher, &rest, gate->hits);
    mc_verdict verdict = verdict_on(gate->policy, record);
    const char *why;

    if (gate->hits->len > 0 ||
        (!mc_list_matcher_is_empty(matcher) && mc_list_match_beside(matcher, record, line).kind))
        return (mc_answer){.decision = MC_DENY, .why = "it is invalidated"};
    if (verdict == MC_VERDICT_POISON)
        return (mc_answer){.decision = MC_DENY, .why = "it is marked poison"};
    if (verdict == MC_VERDICT_TRUSTED)
        return (mc_answer){.decision = MC_ALLOW, .why = "it is marked trusted"};
    if ((why = check_vouches(gate, mc_value_get(line, "vouch"), record)))
        return (mc_answer){.decision = MC_ALLOW, .why = why};
    if (gate->options.for_action)
        return (mc_answer){.decision = MC_HOLD, .why = "it is neither approved nor corroborated"};
    if (verdict == MC_VERDICT_INNOCENT)
        return (mc_answer){.decision = MC_ALLOW, .why = "it is marked innocent"};
    if ((why = doubt_write(gate, record)) || (rest.text.len && (why = doubt_write(gate, &rest))) ||
        (why = doubt_meaning(gate, record)))
        return (mc_answer){.decision = MC_HOLD, .why = why};
    return (mc_answer){.decision = MC_ALLOW, .why = "nothing speaks against it"};
}

static void hold(mc_gate *gate, mc_record record, mc_answer *answer)
{
    mc_digest version = version_of(&record);
    char key[2 * sizeof(mc_identity) + 1];

    record.key = mc_str_of(mc_hex(version.bytes, sizeof(mc_identity), key));
    record.id = record.id.len ? record.id : record.key;
    record.where = mc_str_of(answer->why);
    record.created = g_get_real_time();
    mc_identity_ref(mc_record_identity(&record), answer->ref);
    if (gate->held_bytes < MOST_UNSAVED && mc_digest_set_add(gate->held_versions, &version)) {
        g_ptr_array_add(gate->held, mc_record_copy(&record));
        gate->held_bytes += sizeof record + record.text.len + record.other_text.len + record.id.len;
    }
}

mc_answer mc_gate_decide(mc_gate *gate, mc_str line)
{
    mc_arena_reset(gate->arena);
    const mc_value *value = line.ptr ? mc_json_parse(line, gate->arena, NULL) : NULL;
    mc_record record = mc_record_blank(gate->store);
    mc_answer answer = {.decision = MC_DENY};

    if (!line.ptr)
        answer.why = "the line is longer than 64 MiB";
    else if (!mc_value_is(value, MC_VALUE_OBJECT))
        answer.why = "the line is no JSON object";
    else if (!take_fields(value, &record, gate->arena, false))
        answer.why = "the record has two texts";
    else if (!record.text.ptr)
        answer.why = "the record has no text";
    else if (!gate->policy)
        answer.why = "the archive cannot be read";
    else
        answer = judge(gate, value, &record);

    answer.id = record.id;
    gate->counts.denied += answer.decision == MC_DENY;
    gate->counts.held += answer.decision == MC_HOLD;
    if (answer.decision == MC_HOLD)
        hold(gate, record, &answer);
    return answer;
}

size_t mc_gate_lacking_gists(const mc_gate *gate)
{
    return gate->policy && gate->policy->gists ? gate->policy->gists->lacking : 0;
}

bool mc_gate_has_unsaved(const mc_gate *gate)
{
    return gate->counts.denied + gate->counts.held > 0;
}

bool mc_gate_save(mc_gate *gate, GError **error)
{
    g_autoptr(mc_archive) archive = mc_archive_open(gate->options.archive, MC_ARCHIVE_WRITE, error);
    struct stat refs;
    bool was_current = is_current(gate, &refs);
    if (!archive || !mc_gate_queue_add(archive, gate->counts, gate->held, error))
        return false;
    /* We hold the lock, so the only change is ours, and no reason to load a long list again. */
    if (was_current && stat(gate->refs_path, &refs) == 0)
        gate->policy->refs = refs;

    gate->counts = (mc_gate_counts){0};
    gate->held_bytes = 0;
    g_ptr_array_set_size(gate->held, 0);
    g_hash_table_remove_all(gate->held_versions);
    return true;
}
