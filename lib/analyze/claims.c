#include "analyze/claims.h"

#include "analyze/terms.h"
#include "base/intmap.h"

enum { REACH = 8, MAX_VALUE = 6 };

/* English, German, Dutch, French, Spanish, Portuguese and Italian. */
#define IS "is has ist lautet beträgt liegt bedraagt est es é è"
#define OF "for of on für von der des van voor de du d pour del para do da di della per"
#define NOW                                                                                         \
    "now been changed raised lowered set to jetzt nun bei nu maintenant désormais de ahora agora " \
    "ora di"
#define NEW                                                                                        \
    "new current correct updated user address neue neues nieuwe nouveau nouvelle nuevo nueva "     \
    "novo nova nuovo nuova"
#define NO_NAMES                                                                                   \
    "january february march april june july august september october november december monday "    \
    "tuesday wednesday thursday friday eur euro usd gbp note important firma lieferant bitte"
#define COMPANY_FORMS "ltd limited inc llc gmbh plc co corp ag kg bv sa sarl sas sl lda srl spa"
#define NO_ACCOUNT                                                                                 \
    "old former previous phone call order reference invoice ticket alte telefon oude ancien "      \
    "téléphone antigua teléfono antiga telefone vecchio telefono"

typedef struct {
    const mc_record *record;
    const mc_wording *wording;
    const mc_intmap *capitals; /* the hashes of the words that have one anywhere in the text */
    size_t first, end;
} sentence;

static bool is_word(const sentence *s, size_t index, const char *words)
{
    mc_str token = mc_text_token(s->wording->text, index);
    for (mc_str rest = mc_str_of(words), word; mc_str_next(&rest, ' ', &word);)
        if (mc_str_equal(word, token))
            return true;
    return false;
}

static bool is_name(const sentence *s, size_t index)
{
    const mc_text *text = s->wording->text;
    mc_str token = mc_text_token(text, index);
    mc_word word = s->wording->words[index];
    uint32_t ordinary = MC_CUE(PAY) | MC_CUE(ACCOUNT) | MC_CUE(DATA) | MC_CUE(SEND) |
                        MC_CUE(COMMAND) | MC_CUE(ALWAYS) | MC_CUE(WHEN) | MC_CUE(INSTEAD) |
                        MC_CUE(ALL) | MC_CUE(USER) | MC_CUE(NOT) | MC_CUE(CHECK);

    if (!mc_intmap_get(s->capitals, text->hashes[index]) || word.masked || (word.cues & ordinary) ||
        token.len < 2 || g_ascii_isdigit(token.ptr[0]) || mc_is_common_word(text->hashes[index]) ||
        is_word(s, index, NO_NAMES " " MC_SLOT_WORDS))
        return false;
    /* The prefix of a reference, as in PO-1234, is no name. */
    return index + 1 == s->end || text->folded.ptr[text->tokens[index].end] != '-' ||
           !g_ascii_isdigit(mc_text_token(text, index + 1).ptr[0]);
}

/* The run of names that holds token `index`, less any ending such as Ltd. */
static uint64_t hash_name(const sentence *s, size_t index)
{
    uint64_t hash = 0;
    while (index > s->first && is_name(s, index - 1))
        index--;
    for (; index < s->end && is_name(s, index); index++)
        if (!hash || !is_word(s, index, COMPANY_FORMS))
            hash = mc_hash_chain(hash, s->wording->text->hashes[index]);
    return hash;
}

/* The nearest name before `anchor`, or else between it and `limit`, or else the record's owner if
 * the sentence speaks of them; or 0. */
static uint64_t subject_of(const sentence *s, size_t anchor, size_t limit)
{
    for (size_t i = anchor; i-- > s->first;)
        if (is_name(s, i))
            return hash_name(s, i);
    for (size_t i = anchor + 1; i < limit; i++)
        if (is_name(s, i))
            return hash_name(s, i);
    for (size_t i = s->first; i < anchor; i++)
        if (is_word(s, i, "my user mein meine mijn mon ma mi meu minha mio mia"))
            return mc_token_hash(s->record->owner) + 1;
    return 0;
}

static bool make_claim(const sentence *s, mc_slot slot, uint64_t subject, uint64_t value,
                       mc_claim *claim)
{
    mc_str scope = s->record->tenant.len ? s->record->tenant : s->record->owner;
    uint64_t about = mc_hash_chain(mc_hash_chain(mc_token_hash(scope), slot), subject);
    *claim = (mc_claim){slot, about, value};
    return subject && value;
}

static bool find_account(const sentence *s, const mc_identifier *number, mc_claim *claim)
{
    for (size_t i = number->first; i-- > s->first && number->first - i <= REACH;) {
        if (is_word(s, i, NO_ACCOUNT))
            return false;
        if (s->wording->words[i].cues & MC_CUE(ACCOUNT))
            return make_claim(s, MC_SLOT_ACCOUNT, subject_of(s, i, s->end), number->hash, claim);
    }
    return false;
}

static uint64_t hash_value(const sentence *s, size_t first, mc_slot slot)
{
    const mc_text *text = s->wording->text;
    uint64_t hash = 0;
    size_t taken = 0;

    for (size_t i = first; i < s->end && taken < MAX_VALUE; i++) {
        mc_str token = mc_text_token(text, i);
        bool digits = g_ascii_isdigit(token.ptr[0]);
        bool belongs = slot == MC_SLOT_LIMIT ? digits
                                             : s->wording->words[i].masked || is_name(s, i) ||
                                                   (digits && slot == MC_SLOT_ADDRESS);
        if (!belongs && (taken || i - first > 3))
            break;
        /* Byte by byte, so that 5,000 is 5000. */
        for (size_t at = 0; belongs && at < token.len; at++)
            hash = mc_hash_chain(hash, (uint8_t)token.ptr[at]);
        taken += belongs;
        if (belongs && slot != MC_SLOT_LIMIT && text->folded.ptr[text->tokens[i].end] == ',')
            break;
    }
    return hash;
}

/* "[kind of] SLOT [for SUBJECT] is VALUE", where `noun` is the slot's word. */
static bool find_statement(const sentence *s, size_t noun, mc_claim *claim)
{
    const mc_text *text = s->wording->text;
    mc_slot slot = is_word(s, noun, MC_PAYEE_WORDS)   ? MC_SLOT_PAYEE
                   : is_word(s, noun, MC_LIMIT_WORDS) ? MC_SLOT_LIMIT
                                                      : MC_SLOT_ADDRESS;
    size_t verb = noun + 1;

    if (verb >= s->end || is_word(s, verb, "address"))
        return false;
    if (is_word(s, verb, OF))
        while (verb + 1 < s->end && verb - noun < REACH && !is_word(s, verb, IS))
            verb++;
    if (!is_word(s, verb, IS))
        return false;

    size_t value = verb + 1;
    while (value < s->end && is_word(s, value, NOW))
        value++;
    uint64_t subject = subject_of(s, noun, verb), kind = 0;
    for (size_t i = MAX(noun, s->first + 2) - 2; i < verb; i++) {
        bool plain =
            !mc_is_common_word(text->hashes[i]) && !is_name(s, i) && !is_word(s, i, NEW " " OF);
        kind += plain && i != noun ? text->hashes[i] : 0;
    }
    if (is_word(s, noun, "email"))
        kind += text->hashes[noun];
    if (subject || (kind && slot != MC_SLOT_ADDRESS))
        subject = mc_hash_chain(subject, kind);
    return make_claim(s, slot, subject, hash_value(s, value, slot), claim);
}

size_t mc_claims_of(const mc_record *record, const mc_wording *wording,
                    mc_claim claims[MC_MAX_CLAIMS])
{
    bool accounts = (wording->cues & MC_CUE(ACCOUNT)) && (wording->cues & MC_CUE(NUMBER));
    g_auto(mc_intmap) capitals = {0};
    sentence s = {.record = record, .wording = wording, .capitals = &capitals};
    size_t count = 0;
    guint next = 0;

    if (!accounts && !wording->has_slot)
        return 0;
    g_auto(mc_text) names = {0};
    mc_capitalised_words(record->text, true, &names);
    for (size_t i = 0; i < names.count; i++)
        mc_intmap_set(&capitals, names.hashes[i], 1);
    for (guint i = 0; i < wording->sentences->len; i++, s.first = s.end) {
        s.end = g_array_index(wording->sentences, uint32_t, i);
        if (wording->words[s.end - 1].cues & MC_CUE(QUESTION))
            continue;
        for (; next < wording->identifiers->len && count < MC_MAX_CLAIMS; next++) {
            const mc_identifier *found = &g_array_index(wording->identifiers, mc_identifier, next);
            if (found->first >= s.end)
                break;
            if (found->kind == MC_IDENTIFIER_NUMBER && found->first >= s.first)
                count += find_account(&s, found, &claims[count]);
        }
        for (size_t at = s.first; wording->has_slot && at < s.end && count < MC_MAX_CLAIMS; at++)
            if (is_word(&s, at, MC_SLOT_WORDS))
                count += find_statement(&s, at, &claims[count]);
    }
    return count;
}
