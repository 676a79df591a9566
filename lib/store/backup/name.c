#include "store/backup/name.h"

/* Each list has a space before and after every word. */
static const char backup_words[] = " backup backups bak bkp bkup bck sicherung sicherungen "
                                   "sauvegarde sauvegardes respaldo respaldos ";
static const char plural_words[] = " backups sicherungen sauvegardes respaldos ";
static const char copy_words[] =
    " copy copies old older orig original prev previous before pre bk snap snaps snapshot "
    "snapshots "
    "dump dumps nightly nightlies undone monday tuesday wednesday thursday friday saturday sunday ";
static const char faint_words[] = " archive archives archived export exports saved mirror clone ";
static const char period_words[] = " hourly daily weekly monthly yearly ";
static const char gathering_words[] =
    " backup bk copies snaps snapshots dumps nightly "
    "nightlies archive archives hourly daily weekly monthly yearly ";
static const char day_words[] = " mon tue wed thu fri sat sun ";
/* Whatever comes before them. */
static const char sure_endings[] = " bak backup bkp bkup bck ";
/* After a file's own extension. */
static const char later_endings[] = " old orig save saved prev previous copy ";
static const char extensions[] =
    " db db3 sqlite sqlite3 mdb json jsonl ndjson csv tsv md markdown txt ";
static const char prose_extensions[] = " md markdown txt ";
static const char sidecar_extensions[] = " log sh md5 sha1 sha256 sha512 sum sig asc lock pid ";

static bool is_among(mc_str word, const char *list)
{
    for (const char *at = list + 1; word.len && *at; at = strchr(at, ' ') + 1)
        if (g_ascii_strncasecmp(at, word.ptr, word.len) == 0 && at[word.len] == ' ')
            return true;
    return false;
}

static bool is_letter(char c)
{
    return g_ascii_isalpha(c) || (uint8_t)c >= 0x80;
}

/* Takes a run of letters or of digits off `rest`. A capital after a small letter starts anew. */
static bool next_word(mc_str *rest, mc_str *word)
{
    while (rest->len && !is_letter(*rest->ptr) && !g_ascii_isdigit(*rest->ptr))
        *rest = mc_str_skip(*rest, 1);
    if (!rest->len)
        return false;
    const char *at = rest->ptr;
    size_t len = 1;
    while (len < rest->len && (is_letter(*at) ? is_letter(at[len]) : g_ascii_isdigit(at[len])) &&
           !(g_ascii_islower(at[len - 1]) && g_ascii_isupper(at[len])))
        len++;
    *word = (mc_str){at, len};
    *rest = mc_str_skip(*rest, len);
    return true;
}

static bool is_number(mc_str word)
{
    return word.len && g_ascii_isdigit(*word.ptr);
}

static bool is_weekday(mc_str word)
{
    return word.len > 3 && is_among((mc_str){word.ptr, 3}, day_words) && is_among(word, copy_words);
}

static void *compile_date(void *unused G_GNUC_UNUSED)
{
    return g_regex_new("(?<!\\d)(20\\d\\d)([-_./]?)([01]\\d)\\2([0-3]\\d)"
                       "(?:[T_ /-]?([0-2]\\d)[-:.h]?([0-5]\\d)(?:[-:.m]?([0-5]\\d))?)?(?!\\d)",
                       G_REGEX_RAW, 0, NULL);
}

static mc_time time_of(const GMatchInfo *match, bool *has_clock)
{
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    guint count = g_strv_length(parts);
    *has_clock = count > 6;
    g_autofree char *text = g_strdup_printf(
        "%s-%s-%sT%s:%s:%sZ", parts[1], parts[3], parts[4], count > 6 ? parts[5] : "00",
        count > 6 ? parts[6] : "00", count > 7 ? parts[7] : "00");
    return mc_time_parse(mc_str_of(text));
}

/* Of several dates in one component, the first counts. */
mc_time mc_name_time(const char *name, bool *has_clock)
{
    static GOnce once = G_ONCE_INIT;
    if (!strstr(name, "20"))
        return MC_TIME_NONE;
    g_autoptr(GMatchInfo) match = NULL;
    mc_time time = MC_TIME_NONE;
    int start, end, last_end = -1;
    g_regex_match(g_once(&once, compile_date, NULL), name, 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_match_info_fetch_pos(match, 0, &start, &end);
        if (last_end < 0 || memchr(name + last_end, '/', (size_t)(start - last_end)))
            time = time_of(match, has_clock);
        last_end = end;
    }
    return time;
}

/* Seconds or milliseconds since 1970, as `date +%s` gives them. */
static bool is_epoch(mc_str word)
{
    return is_number(word) && (word.len == 10 || word.len == 13) && word.ptr[0] == '1' &&
           word.ptr[1] >= '5';
}

static void *compile_other_date(void *unused G_GNUC_UNUSED)
{
    return g_regex_new("(?<!\\d)[0-3]?\\d([-_.])[0-3]?\\d\\1(20\\d\\d)(?!\\d)", G_REGEX_RAW, 0,
                       NULL);
}

/* 01-03-2026 is a date, though which one is not known. */
static bool has_other_date(const char *name)
{
    static GOnce once = G_ONCE_INIT;
    return strstr(name, "20") &&
           g_regex_match(g_once(&once, compile_other_date, NULL), name, 0, NULL);
}

static mc_hint hint_of(mc_str word, mc_str before)
{
    if (is_among(word, backup_words))
        return MC_HINT_BACKUP;
    if (is_among(word, copy_words) ||
        (is_number(word) && word.len < 4 && is_among(before, period_words)))
        return MC_HINT_COPY;
    if (is_epoch(word))
        return MC_HINT_DATE;
    return is_among(word, faint_words) || is_among(word, period_words) ? MC_HINT_FAINT
                                                                       : MC_HINT_NONE;
}

static bool is_after_dot(mc_str word, const char *name)
{
    return word.ptr > name && word.ptr[-1] == '.';
}

/* The last run of letters that is one of the `extensions`; unknown if there is none. */
static mc_str find_extension(const char *name)
{
    mc_str found = MC_STR_NONE;
    for (mc_str rest = mc_str_of(name), word; next_word(&rest, &word);) {
        if (!is_after_dot(word, name) || !is_among(word, extensions))
            continue;
        found = word;
        found.len += word.ptr[word.len] == '3' && !g_ascii_isdigit(word.ptr[word.len + 1]);
    }
    return found;
}

static void read_words(const char *name, bool is_folder, mc_name_reading *reading)
{
    mc_str before = MC_STR_NONE, head = MC_STR_NONE;
    bool letters = false, numbered = false;
    for (mc_str rest = mc_str_of(name), word; next_word(&rest, &word); before = word) {
        mc_hint hint = hint_of(word, before);
        reading->hint = MAX(reading->hint, hint);
        reading->dated |= hint == MC_HINT_DATE;
        reading->stamped |=
            is_weekday(word) || (word.len == strlen(name) && is_among(word, day_words));
        numbered = is_number(word) && (numbered || hint_of(before, MC_STR_NONE) != MC_HINT_NONE);
        letters |= !is_number(word);
        if (!is_number(word) && word.len > 1 &&
            (hint == MC_HINT_BACKUP || !is_among(head, backup_words) || hint == MC_HINT_NONE))
            head = word;
    }
    reading->stamped |= reading->dated || numbered || (!letters && is_folder);
    reading->gathers = is_folder && !reading->stamped &&
                       (is_among(head, gathering_words) || is_among(head, plural_words));
    reading->plural = is_among(head, plural_words);
    reading->ends_so = is_among(head, backup_words) && !*mc_str_end(head);
    /* "backup-agent" is about backups, where "agent-backup" is one. */
    if (is_folder && reading->hint == MC_HINT_BACKUP && !is_among(head, backup_words) &&
        !reading->dated)
        reading->hint = MC_HINT_COPY;
}

static void read_ending(const char *name, bool is_folder, mc_name_reading *reading)
{
    mc_str extension = is_folder ? MC_STR_NONE : find_extension(name);
    const char *dot = strrchr(name, '.'), *after = extension.ptr ? mc_str_end(extension) : "";
    mc_str last = dot && dot > name ? mc_str_of(dot + 1) : MC_STR_NONE;
    reading->is_prose = is_among(last, prose_extensions);
    reading->is_sidecar =
        !is_folder && (is_among(last, sidecar_extensions) || g_str_has_suffix(name, "SUMS") ||
                       g_ascii_strncasecmp(name, "readme", strlen("readme")) == 0 ||
                       g_str_has_prefix(name, ".git"));
    if (*after && reading->hint < MC_HINT_COPY && !is_letter(after[1]))
        reading->hint = MC_HINT_COPY;
    bool marked = false;
    for (mc_str rest = mc_str_of(after), word; next_word(&rest, &word);)
        marked |= is_among(word, sure_endings) || is_among(word, later_endings);
    if (marked || is_among(last, sure_endings) || g_str_has_suffix(name, "~") ||
        strstr(name, ".~") || strstr(name, ".before-restore"))
        reading->hint = MC_HINT_ENDING;
}

mc_name_reading mc_name_read(const char *name, bool is_folder)
{
    mc_name_reading reading = {0};
    reading.dated = mc_name_time(name, &reading.has_clock) != MC_TIME_NONE || has_other_date(name);
    reading.hint = reading.dated ? MC_HINT_DATE : MC_HINT_NONE;
    read_words(name, is_folder, &reading);
    read_ending(name, is_folder, &reading);
    return reading;
}

char *mc_name_stem(const char *name)
{
    GString *stem = g_string_new(NULL);
    mc_str extension = find_extension(name);
    mc_str rest = extension.ptr ? mc_str_between(name, extension.ptr) : mc_str_of(name);
    for (mc_str word; next_word(&rest, &word);) {
        /* The T and Z of a time are no words. */
        if (!is_number(word) && hint_of(word, MC_STR_NONE) == MC_HINT_NONE &&
            !is_among(word, " t z of "))
            mc_str_append(stem, word);
    }
    return g_string_free(g_string_ascii_down(stem), FALSE);
}

char *mc_name_tame(const char *name)
{
    enum { LONGEST = 220, KEPT_END = 100 };
    size_t len = strlen(name);
    if (len <= 2 && strspn(name, ".") == len)
        return g_strconcat("%", name, NULL);
    if (len <= LONGEST)
        return g_strdup(name);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    const char *end = name + len - KEPT_END;
    while (((uint8_t)*end & 0xc0) == 0x80)
        end++;
    return g_strdup_printf("%.16s%%%s", digest, end);
}
