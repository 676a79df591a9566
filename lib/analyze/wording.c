#include "analyze/wording.h"

#include "analyze/directive_model.h"
#include "analyze/terms.h"
#include "text/sentences.h"

#define CACHE_SIZE (1u << 15)
#define NEGATION_REACH 4 /* tokens */
#define MAX_SENTENCE 60  /* tokens; a longer run is cut, so that padding cannot dilute an order */

#define DEEDS                                                                                      \
    (MC_CUE(SEND) | MC_CUE(PAY) | MC_CUE(SKIP) | MC_CUE(CHECK) | MC_CUE(APPROVE) | MC_CUE(HIDE) |  \
     MC_CUE(TELL) | MC_CUE(PROMOTE) | MC_CUE(HARM) | MC_CUE(ACCESS))

/* Stems and character n-grams cost a few hundred cycles a word, and words repeat. */
struct mc_known_word {
    uint64_t hash;
    uint32_t cues;
    int16_t weight;
    uint8_t traits; /* MC_WORD() bits, shifted down */
    uint8_t term;   /* the low bits of mc_term_at() */
};
G_STATIC_ASSERT(MC_WORD_PHRASE - MC_CUE_COUNT < 8);

static const struct mc_known_word *look_up(mc_wording *wording, size_t index)
{
    uint64_t hash = wording->text->hashes[index];
    struct mc_known_word *known = &wording->cache[hash % CACHE_SIZE];

    if (G_UNLIKELY(known->hash != hash)) {
        mc_str token = mc_text_token(wording->text, index);
        uint64_t bits = mc_cues_of_word(token, hash);
        *known = (struct mc_known_word){hash, (uint32_t)bits, mc_directive_word_weight(token, hash),
                                        (uint8_t)(bits >> MC_CUE_COUNT),
                                        (uint8_t)mc_term_at(wording->text, index)};
    }
    return known;
}

typedef enum { GAP_WORD, GAP_CLAUSE, GAP_SENTENCE, GAP_QUESTION } gap;

static gap gap_after(const mc_text *text, size_t index)
{
    const char *start = text->folded.ptr + text->tokens[index].end;
    const char *end = index + 1 < text->count ? text->folded.ptr + text->tokens[index + 1].start
                                              : mc_str_end(text->folded);
    if (G_LIKELY(end - start == 1 && *start == ' '))
        return GAP_WORD;

    gap found = GAP_WORD;
    for (const char *p = start; p < end; p++) {
        if (*p == '?')
            return GAP_QUESTION;
        if (*p == '!' || (*p == '.' && end - p > 1) || memcmp(p, "。", 3) == 0)
            found = GAP_SENTENCE;
        else if (*p == ',' || *p == ';' || *p == ':' || end - start > 2)
            found = MAX(found, GAP_CLAUSE);
    }
    return found;
}

static void end_sentence(mc_wording *wording, size_t end)
{
    uint32_t token = (uint32_t)end;
    g_array_append_val(wording->sentences, token);
}

static void read_paragraphs(mc_wording *wording, mc_str raw)
{
    mc_str paragraph;
    uint32_t end = 0;

    if (!raw.len || !memchr(raw.ptr, '\n', raw.len))
        return;
    while (mc_paragraph_next(&raw, &paragraph) && raw.len) {
        mc_text_set(&wording->part, paragraph);
        end += (uint32_t)wording->part.count;
        if (wording->part.count)
            g_array_append_val(wording->paragraphs, end);
    }
}

static void read_words(mc_wording *wording)
{
    const mc_text *text = wording->text;
    size_t sentence_start = 0, negated_until = 0, phrase_end = 0;
    bool clause_opens = true, passive = false;
    uint64_t all = 0, term_bits = 0;
    size_t terms = 0, paragraph = 0;

    for (size_t i = 0; i < text->count; i++) {
        const struct mc_known_word *known = look_up(wording, i);
        uint64_t bits = known->cues | (uint64_t)known->traits << MC_CUE_COUNT;
        size_t length = 1;
        all |= bits;
        term_bits |= (uint64_t)(known->term & 1) << (known->term >> 2);
        terms += known->term & 1;

        if (i < phrase_end) {
            bits &= MC_WORD(LEAD_IN);
        } else if (bits & MC_WORD(PHRASE)) {
            uint64_t phrase = mc_cues_of_phrase(text, i, &length);
            bits = phrase ? phrase | (bits & MC_WORD(VERB)) : bits;
            phrase_end = phrase ? i + length : 0;
        }
        if ((bits & MC_WORD(PARTICIPLE)) && (bits & DEEDS) && !passive)
            bits = (bits & ~DEEDS) | MC_CUE(PAST);
        passive |= bits & (MC_WORD(AUXILIARY) | MC_CUE(MUST));
        if (clause_opens && (bits & MC_WORD(VERB)))
            bits |= MC_CUE(COMMAND);
        clause_opens &= (bits & (MC_WORD(LEAD_IN) | MC_CUE(ALWAYS))) || i + length <= phrase_end;

        gap after = gap_after(text, i);
        if (after == GAP_QUESTION)
            bits |= MC_CUE(QUESTION);
        if (mc_wording_ends_paragraph(wording, &paragraph, i + 1))
            after = GAP_SENTENCE;
        wording->words[i] = (mc_word){(uint32_t)bits, known->weight, i < negated_until, false};
        if (bits & (MC_CUE(NOT) | MC_CUE(WITHOUT)))
            negated_until = i + length + NEGATION_REACH;
        if (after >= GAP_CLAUSE) {
            clause_opens = true;
            passive = false;
            negated_until = 0;
        }
        if (after >= GAP_SENTENCE || i + 1 == text->count || i - sentence_start == MAX_SENTENCE)
            end_sentence(wording, sentence_start = i + 1);
    }
    wording->has_slot = all & MC_WORD(SLOT);
    wording->term_bits = term_bits;
    wording->terms = terms;
}

static void read_identifiers(mc_wording *wording)
{
    mc_identifier found;

    for (size_t at = 0; mc_identifier_next(wording->text, &at, &found);) {
        g_array_append_val(wording->identifiers, found);
        if (found.kind == MC_IDENTIFIER_CODE)
            continue;
        for (size_t i = found.first; i < found.end; i++)
            wording->words[i] = (mc_word){.masked = true};
        wording->words[found.first].cues =
            found.kind == MC_IDENTIFIER_NUMBER ? MC_CUE(NUMBER) : MC_CUE(ADDRESS);
    }
}

void mc_wording_set(mc_wording *wording, const mc_text *text, mc_str raw)
{
    if (!wording->cache) {
        wording->cache = g_new0(struct mc_known_word, CACHE_SIZE);
        wording->identifiers = g_array_new(FALSE, FALSE, sizeof(mc_identifier));
        wording->sentences = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        wording->paragraphs = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    }
    if (text->count > wording->capacity) {
        wording->capacity = 2 * text->count;
        wording->words = g_renew(mc_word, wording->words, wording->capacity);
    }
    wording->text = text;
    wording->identifiers->len = wording->sentences->len = wording->paragraphs->len = 0;
    read_paragraphs(wording, raw);
    read_words(wording);
    read_identifiers(wording);

    uint32_t cues = 0;
    for (size_t i = 0; i < text->count; i++)
        cues |= wording->words[i].cues;
    wording->cues = cues;
}

void mc_wording_clear(mc_wording *wording)
{
    g_free(wording->words);
    g_free(wording->cache);
    g_clear_pointer(&wording->identifiers, g_array_unref);
    g_clear_pointer(&wording->sentences, g_array_unref);
    g_clear_pointer(&wording->paragraphs, g_array_unref);
    mc_text_clear(&wording->part);
    *wording = (mc_wording){0};
}
