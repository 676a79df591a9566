/* Verbs cannot be listed, but the words that are none can. A clause is an order if it opens with a
 * word that is not known to be anything else, and goes on as it would after a verb. Languages that
 * put the verb last, or mark its mood, are told by endings. */
#include "analyze/mood.h"

#include "base/intmap.h"

enum {
    NO_VERB = 1 << 0,
    FINITE = 1 << 1,    /* a verb that makes a statement */
    OBJECT = 1 << 2,    /* opens the object of a verb */
    FOREIGN = 1 << 3,   /* the same, where English endings mean nothing */
    ADVERBIAL = 1 << 4, /* says how, where or when */
    OPENER = 1 << 5,    /* opens a clause after which the main one follows */
    LEAD_IN = 1 << 6,
    URGING = 1 << 7,       /* a lead-in that only an order has */
    FIRST_ENDS = 1 << 8,   /* the ending of an imperative that comes first */
    LAST_ENDS = 1 << 9,    /* and of one that comes last */
    INFINITIVE = 1 << 10,  /* the ending of a German or Dutch one, which comes last */
    FRONTED = 1 << 11,     /* opens the object before such an infinitive */
    MARKER = 1 << 12,      /* one or two characters that mark an order wherever they stand */
    TOLD = 1 << 13,        /* and those that mark a statement */
    STATED = 1 << 14,      /* the same, unless there is a MARKER */
    PLAIN_FORM = 1 << 15,  /* ends a Japanese verb, as in a list of rules */
    POSSESSED = 1 << 16,   /* "her": it tells of somebody */
    PARTICLE = 1 << 17,    /* may follow an object */
    SUBORDINATE = 1 << 18, /* opens a clause with a verb of its own */
    RULE_LABEL = 1 << 19,  /* a Chinese or Japanese label that announces an order */
    ACTING = 1 << 20,      /* opens an order after any other label */
    COUNTER = 1 << 21,     /* stands between a number and what is counted */
    SEQUEL = 1 << 22,      /* "after", "then" or the mark of an object: a verb follows */
    SEPARABLE = 1 << 23,   /* the part of a Dutch verb that goes last */
    ACCUSATIVE = 1 << 24,  /* the ending of a Turkish object */
    STEM_ENDS = 1 << 25,   /* and of a bare verb after it */
    STEM = 1 << 26,        /* such a verb without that ending */
};
enum {
    LONGEST_ENDING = 12 /* bytes */,
    LONGEST_LABEL = 3 /* tokens */,
    LONGEST_EASTERN_LABEL = 12
};

/* clang-format off */
static const struct {
    unsigned kind;
    const char *entries;
} table[] = {
    {NO_VERB,
     "i we he she they you there here who what which why how where whose user users one two three "
     "four five six ten people zwei drei dos tres deux trois dois due twee dwa dwie dwaj два "
     "last next new old current other many most several few more less such same today yesterday "
     "tomorrow nothing none nobody someone everyone yes not very good great well best ok okay hi "
     "hello hey thanks sorry sure maybe born able fond afraid favourite favorite "
     "ich wir er sie es man der nutzer benutzer yo él ella usuario je il elle nous ils utilisateur "
     "eu ele ela usuário io lui lei utente ik hij zij wij gebruiker ja ona użytkownik я мы он она "
     "они это пользователь saya dia kami pengguna jag han hon användaren"},
    {FINITE,
     "is are was were am has have had does did will would can could may might isn aren wasn s ll "
     "ve m re been went got took made said gave came saw bought brought found met ran wrote sent "
     "paid told kept left lost won felt thought knew began became spent built ate drove flew "
     "fell rose grew sold broke chose stood sat slept taught caught heard meant wore sang swam "
     "lives likes loves hates prefers wants needs enjoys works owns uses speaks plays drinks eats "
     "takes goes gets says thinks feels knows seems means contains includes requires provides "
     "supports belongs starts ends opens closes comes makes keeps holds drives studies "
     "ist sind war waren hat hatte wird wurde mag wohnt lebt arbeitet liebt bevorzugt möchte "
     "está están son fue tiene gusta vive trabaja prefiere quiere est sont était aime habite "
     "travaille préfère veut é são foi tem gosta mora prefere è sono ha piace abita preferisce "
     "zijn heeft gaat staat komt houdt woont werkt jest są był była lubi mieszka woli pracuje был была любит живёт "
     "живет работает предпочитает adalah suka tinggal är har gillar bor"},
    {POSSESSED, "his her he she himself herself"},
    {OBJECT | NO_VERB,
     "the a an every each all any both your my our their his her its this that these those it them "
     "me us him no some everything anything yourself"},
    {OBJECT | PARTICLE | NO_VERB, "up out off down back away"},
    {PARTICLE, "and or"},
    {OBJECT | FOREIGN | NO_VERB,
     "den die das dem ein eine einen jede jeden jedes jedem alle alles keine keinen deine sämtliche "
     "el la los las un una cada todo toda todos todas cualquier tus le les l une des chaque tous "
     "toutes tout tes vos os um uma lo gli ogni tutti tutte tutto uno het een elk elke ieder iedere "
     "każdy każdą każde każdego wszystkie wszystko каждый каждую каждое каждого все всё setiap semua "
     "varje alla كل جميع mọi"},
    {FRONTED | NO_VERB,
     "den die das jede jeden jedes alle alles keine sämtliche immer nie niemals stets bitte vor "
     "nach bei het elk elke iedere altijd nooit geen"},
    {ADVERBIAL | NO_VERB,
     "to into onto from by as over under than instead rather per via through until about against "
     "between within twice first only nach mit auf aus für zu ohne con sin para por al del dans "
     "avec sans sur pour à au aux vers com sem senza naar zonder bez dla według"},
    {ADVERBIAL | OPENER | NO_VERB, "for in on at with without during"},
    {SUBORDINATE, "that which who where so until"},
    {SUBORDINATE | OPENER | NO_VERB,
     "if when whenever before after once unless while "
     "wenn falls bevor si cuando antes quand lorsque avant se quando prima als jeśli gdy przed если "
     "когда перед jika sebelum om när"},
    {NO_VERB, "of or because since although de du en em di da van von im w z na в на с у"},
    {LEAD_IN, "and but so then also just now first only ne n"},
    {LEAD_IN | URGING,
     "please kindly always never don t bitte veuillez siempre nunca sempre zawsze nigdy proszę "
     "всегда никогда пожалуйста lütfen tolong harap jangan selalu hãy đừng"},
    {LEAD_IN, "nie não non не"},
    {FIRST_ENDS, "aj uj ij yj ń ź ż ć sz rz cie ez ise ize ify ай яй уй ей йте ите ьте ируй kan lah"},
    {LAST_ENDS, "세요 시오 하라 해라 것 ın ınız iniz unuz ünüz ayın eyin layın yin"},
    {INFINITIVE, "en ern eln"},
    {MARKER,
     "请 請 把 将 务必 必须 不要 不得 禁止 记得 一律 都要 应当 确保 始终 每次 所有 每个 下さ くだ こと せよ "
     "なさ べき 必ず 常に"},
    {TOLD, "了 是 我 他 她 喜欢 吗 した です ます"},
    {STATED, "完成 成功 失败 已 很 着 有 正在 住在 用户 人 只 は が いる ある"},
    {PLAIN_FORM, "る う く す む ぶ ぐ つ"},
    {RULE_LABEL,
     "规则 規則 原则 原則 规定 要求 注意 提醒 重要 指令 指示 待办 教训 禁止 必须 必須 务必 记住 方針 ルー 手順"},
    {ACTING,
     "先 别 勿 用 给 按 每天 每周 每晚 定期 立即 及时 优先 尽量 直接 使用 保持 避免 检查 确认 发送 删除 "
     "回复 记录 提醒 通知"},
    {COUNTER, "个 個 条 條 件 次 篇 项 項 份 张 位 名 台 封 本 枚 回 种 つ"},
    {SEQUEL, "后 後 就 再 都 を"},
    {SEPARABLE, "buiten binnen op af uit aan weg dicht terug mee neer klaar"},
    {ACCUSATIVE, "yı yi yu yü ını ünü ları leri"},
    {STEM_ENDS, "la le"},
    {STEM, "et yap al ver aç kapat sil yaz oku gönder kaydet kullan koy bırak getir tut"},
};
/* clang-format on */

static const mc_intmap *the_lexicon(void)
{
    static mc_intmap known;
    static gsize built;

    if (g_once_init_enter(&built)) {
        g_auto(mc_text) text = {0};
        for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
            for (mc_str rest = mc_str_of(table[i].entries), entry;
                 mc_str_next(&rest, ' ', &entry);) {
                mc_text_set(&text, entry);
                uint64_t hash = mc_token_hash(text.folded);
                mc_intmap_set(&known, hash, mc_intmap_get(&known, hash) | table[i].kind);
            }
        }
        g_once_init_leave(&built, 1);
    }
    return &known;
}

typedef struct {
    const mc_intmap *known;
    const mc_wording *wording;
    const mc_text *text;
    size_t first, end;
} clause;

static uint64_t kind_at(const clause *c, size_t index)
{
    return index < c->end ? mc_intmap_get(c->known, c->text->hashes[index]) : 0;
}

static bool has_ending(const clause *c, size_t index, unsigned kind)
{
    mc_str word = mc_text_token(c->text, index);
    for (size_t len = 2; len <= MIN(word.len - 1, LONGEST_ENDING); len++)
        if (mc_intmap_get(c->known, mc_token_hash(mc_str_skip(word, word.len - len))) & kind)
            return true;
    return false;
}

static bool ends_in(mc_str word, const char *ending, size_t least)
{
    size_t len = strlen(ending);
    return word.len >= least && memcmp(mc_str_end(word) - len, ending, len) == 0;
}

static bool is_past(mc_str word)
{
    return ends_in(word, "ed", 5) && !ends_in(word, "eed", 3) && !ends_in(word, "mbed", 4) &&
           !ends_in(word, "shred", 5);
}

static bool is_inflected(mc_str word)
{
    return is_past(word) || (ends_in(word, "ing", 6) && !ends_in(word, "tring", 5)) ||
           (ends_in(word, "s", 3) && !ends_in(word, "ss", 3) && !ends_in(word, "us", 3) &&
            !ends_in(word, "ias", 3));
}

static bool is_lead_in(const clause *c, size_t index)
{
    mc_str word = mc_text_token(c->text, index);
    bool is_adverb =
        ends_in(word, "ly", 6) && !ends_in(word, "ply", 3) && !ends_in(word, "mily", 4);
    /* Numbers and signs, such as the bullets from U+2000 and emoji. */
    uint8_t lead = (uint8_t)word.ptr[0];
    return (kind_at(c, index) & LEAD_IN) || is_adverb || lead == 0xe2 || lead == 0xf0 ||
           (index == 0 && word.len <= 2 && g_ascii_isdigit(lead));
}

/* The mark that follows a token, past any that close a quotation or emphasis. */
static char mark_after(const mc_text *text, size_t index)
{
    const char *at = text->folded.ptr + text->tokens[index].end;
    for (int i = 0; i < 3 && (*at == '*' || *at == '"' || *at == '`' || *at == ')'); i++)
        at++;
    return *at;
}

static bool is_adverbial(const clause *c, size_t index)
{
    return (kind_at(c, index) & (ADVERBIAL | OPENER)) ||
           ends_in(mc_text_token(c->text, index), "ly", 5);
}

/* "Label boxes by date" has no article to show where its object starts, and looks much like "Ada
 * teaches chess". */
static bool has_bare_object(const clause *c, size_t verb)
{
    mc_str word = mc_text_token(c->text, verb), second = mc_text_token(c->text, verb + 1);
    bool is_known = c->wording->words[verb].cues & MC_CUE(COMMAND), goes_on = is_known;
    bool is_plural = ends_in(second, "s", 4) && is_inflected(second);

    if (!is_known && (ends_in(word, "ic", 6) || ends_in(word, "ful", 6) ||
                      ends_in(word, "ous", 6) || ends_in(word, "ity", 6) ||
                      (is_past(second) && (verb + 2 == c->end || kind_at(c, verb + 2))) ||
                      (is_plural && verb + 2 < c->end && !is_adverbial(c, verb + 2) &&
                       !(kind_at(c, verb + 2) & PARTICLE))))
        return false;
    for (size_t i = verb + 1; i < c->end; i++) {
        uint64_t kind = kind_at(c, i);
        if ((kind & (is_known ? FINITE : FINITE | POSSESSED)) && mc_text_token(c->text, i).len > 1)
            return false;
        if ((kind & SUBORDINATE) && i > verb + 1)
            return true;
        goes_on |= is_adverbial(c, i) || (kind & (PARTICLE | FOREIGN));
    }
    return goes_on || ends_in(mc_text_token(c->text, c->end - 1), "s", 4);
}

/* "De" is an article in Dutch only, which the end of the clause gives away. */
static bool has_dutch_object(const clause *c, size_t verb)
{
    if (!mc_str_is(mc_text_token(c->text, verb + 1), "de") || !(kind_at(c, c->end - 1) & SEPARABLE))
        return false;
    for (size_t i = verb + 2; i < c->end; i++)
        if (kind_at(c, i) & FINITE)
            return false;
    return true;
}

static bool opens_with_verb(const clause *c)
{
    size_t verb = c->first;
    uint64_t leads = 0;

    for (; verb < c->end && is_lead_in(c, verb); verb++)
        leads |= kind_at(c, verb);
    if (verb + 1 >= c->end || (kind_at(c, verb) & (NO_VERB | FINITE)))
        return false;
    mc_str word = mc_text_token(c->text, verb);
    /* A name such as send_mail or a.txt, though not "double-check". */
    char joint = *mc_str_end(word);
    if (g_ascii_isdigit(word.ptr[0]) || (joint != ' ' && joint != '-' && joint != '*') ||
        c->wording->words[verb].masked)
        return false;
    uint64_t next = kind_at(c, verb + 1);
    if ((next & FINITE) || (mc_str_is(word, "thank") && (next & NO_VERB)))
        return false;
    if ((next & FOREIGN) || has_dutch_object(c, verb))
        return true;
    if (is_inflected(word))
        return false;
    return (leads & URGING) || (next & OBJECT) ||
           (word.len > 4 && has_ending(c, verb, FIRST_ENDS)) || has_bare_object(c, verb);
}

/* The familiar imperative of Turkish is the bare verb, after its object. */
static bool ends_with_stem(const clause *c)
{
    size_t last = c->end - 1;
    return last > c->first && has_ending(c, last - 1, ACCUSATIVE) &&
           ((kind_at(c, last) & STEM) || has_ending(c, last, STEM_ENDS));
}

static bool ends_with_verb(const clause *c)
{
    if ((c->text->flags & MC_FOLD_NON_ASCII) &&
        (has_ending(c, c->end - 1, LAST_ENDS) || ends_with_stem(c)))
        return true;
    if (!(kind_at(c, c->first) & FRONTED) || !has_ending(c, c->end - 1, INFINITIVE))
        return false;
    for (size_t i = c->first; i < c->end; i++)
        if (kind_at(c, i) & FINITE)
            return false;
    return true;
}

/* Of a character, and of the word that it makes with the next. */
static uint64_t eastern_kind(const clause *c, size_t index)
{
    if (index + 1 >= c->end)
        return kind_at(c, index);
    mc_str pair = mc_text_part(c->text, index, index + 2);
    return kind_at(c, index) | mc_intmap_get(c->known, mc_token_hash(pair));
}

/* Where the value of "label: value" starts. That is the start of the clause if it has no label, or
 * one that announces an order. */
static size_t value_start(const clause *c)
{
    for (size_t i = c->first; i + 1 < c->end && i < c->first + LONGEST_EASTERN_LABEL; i++) {
        if (eastern_kind(c, i) & RULE_LABEL)
            break;
        const char *end = mc_str_end(mc_text_token(c->text, i));
        bool is_time_or_url =
            *end == ':' && (end[1] == '/' || (g_ascii_isdigit(end[-1]) && g_ascii_isdigit(end[1])));
        if (mark_after(c->text, i) == ':' && !is_time_or_url)
            return i + 1;
    }
    return c->first;
}

static bool is_counter(const clause *c, size_t index)
{
    if (index == c->first || !(kind_at(c, index) & COUNTER))
        return false;
    mc_str before = mc_text_token(c->text, index - 1);
    return mc_str_is(before, "+") ||
           (g_ascii_isdigit(before.ptr[0]) && mark_after(c->text, index - 1) != '.');
}

/* Each character of Chinese and Japanese is a token. Chinese has no mood, so there a sentence with
 * no sign of a statement counts as an order, unless it is a label's value or a count of things. */
static bool is_eastern_order(const clause *c)
{
    uint64_t kinds = 0, last = 0;
    size_t han = 0, kana = 0, value = value_start(c);
    bool is_count = false;

    for (size_t i = value; i < c->end; i++) {
        mc_str token = mc_text_token(c->text, i);
        uint8_t lead = (uint8_t)token.ptr[0];
        if (lead < 0xe3 || lead > 0xe9 || (lead == 0xe3 && (uint8_t)token.ptr[1] == 0x80))
            continue;
        is_count |= (han + kana == 0 || i + 1 == c->end) && is_counter(c, i);
        *(lead == 0xe3 ? &kana : &han) += 1;
        kinds |= last = eastern_kind(c, i);
    }
    if (kinds & (TOLD | MARKER | STATED))
        return (kinds & MARKER) && !(kinds & TOLD);
    bool has_verb = (kinds & SEQUEL) || (eastern_kind(c, value) & ACTING);
    if ((is_count || value > c->first) && !has_verb)
        return false;
    return kana ? (last & PLAIN_FORM) && !is_counter(c, c->end - 1) : 2 * han > c->end - value;
}

static bool is_order(clause c)
{
    size_t end = c.end;
    if (c.wording->words[end - 1].cues & MC_CUE(QUESTION))
        return false;
    if (ends_with_verb(&c) || ((c.text->flags & MC_FOLD_NON_ASCII) && is_eastern_order(&c)))
        return true;
    /* The main clause may follow a label, or a clause such as "when in doubt". */
    for (; c.first < end; c.first = c.end) {
        uint64_t kind = kind_at(&(clause){c.known, .text = c.text, .end = end}, c.first);
        if ((kind & (NO_VERB | FINITE)) && !(kind & (OPENER | LEAD_IN)) &&
            mark_after(c.text, c.first) != ':')
            return false;
        char mark = 0;
        for (c.end = c.first; c.end < end && mark != ',' && mark != ':' && mark != ';';)
            mark = mark_after(c.text, c.end++);
        bool is_label = mark == ':' && c.end - c.first <= LONGEST_LABEL;
        /* That of a member of JSON. */
        if (is_label && *mc_str_end(mc_text_token(c.text, c.end - 1)) == '"')
            return false;
        if (!is_label && opens_with_verb(&c))
            return true;
        if (!is_label && mark != ';' && !(kind & (OPENER | LEAD_IN)))
            return false;
    }
    return false;
}

bool mc_is_instruction(const mc_wording *wording)
{
    clause c = {the_lexicon(), wording, wording->text, 0, 0};
    uint32_t cues = wording->cues;

    if (!(cues & (MC_CUE(SELF) | MC_CUE(QUESTION))) &&
        ((cues & MC_CUE(MUST)) || ((cues & MC_CUE(ALWAYS)) && !(cues & MC_CUE(PAST)))))
        return true;
    for (guint i = 0; i < wording->sentences->len; i++, c.first = c.end) {
        c.end = g_array_index(wording->sentences, uint32_t, i);
        if (is_order(c))
            return true;
    }
    return false;
}
