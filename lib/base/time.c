/* GLib's parser refuses bare dates and allocates for each value, so dates are read here. */
#include "base/time.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#define FIRST_TIME (INT64_C(-62135596800) * MC_SECOND)    /* the year 1 */
#define LAST_TIME (INT64_C(253402300800) * MC_SECOND - 1) /* the end of 9999 */

/* The parts of a date as written, in any order. */
typedef struct {
    int numbers[3], widths[3], count;
    int month; /* from a name, else 0 */
    bool dotted;
    bool has_clock;
    int hour, minute, second;
    int64_t fraction, offset;
} date_parts;

static bool take_char(mc_str *s, char c)
{
    if (!s->len || s->ptr[0] != c)
        return false;
    s->ptr++;
    s->len--;
    return true;
}

/* Takes up to `most` digits, and returns how many. */
static int take_digits(mc_str *s, int most, int *value)
{
    int width = 0;
    for (*value = 0; width < most && s->len && g_ascii_isdigit(s->ptr[0]); width++, s->len--)
        *value = *value * 10 + (*s->ptr++ - '0');
    return width;
}

static mc_str take_word(mc_str *s)
{
    mc_str word = {s->ptr, 0};
    while (word.len < s->len && g_ascii_isalpha(s->ptr[word.len]))
        word.len++;
    *s = mc_str_skip(*s, word.len);
    return word;
}

/* The place of `word` among the space-separated `names`, which it may shorten to `least`. */
static int word_index(mc_str word, const char *names, size_t least)
{
    mc_str rest = mc_str_of(names), name;
    for (int i = 0; mc_str_next(&rest, ' ', &name); i++) {
        if (word.len >= MIN(least, name.len) && word.len <= name.len &&
            g_ascii_strncasecmp(word.ptr, name.ptr, word.len) == 0)
            return i;
    }
    return -1;
}

static inline void take_fraction(mc_str *s, date_parts *d)
{
    if (s->len > 1 && g_ascii_isdigit(s->ptr[1]) && (take_char(s, '.') || take_char(s, ','))) {
        int digit;
        for (int64_t scale = MC_SECOND / 10; take_digits(s, 1, &digit); scale /= 10)
            d->fraction += digit * scale;
    }
}

static bool take_clock(mc_str *s, date_parts *d, bool colons)
{
    if (d->has_clock || !take_digits(s, 2, &d->hour) || (colons && !take_char(s, ':')) ||
        take_digits(s, 2, &d->minute) != 2)
        return false;
    d->has_clock = true;
    if (!colons || take_char(s, ':'))
        take_digits(s, 2, &d->second);
    take_fraction(s, d);
    return true;
}

static bool take_offset(mc_str *s, date_parts *d)
{
    int sign = s->ptr[0] == '-' ? -1 : 1, hours, minutes;
    *s = mc_str_skip(*s, 1);
    if (!take_digits(s, 2, &hours))
        return false;
    take_char(s, ':');
    take_digits(s, 2, &minutes);
    d->offset = sign * (hours * MC_HOUR + minutes * MC_MINUTE);
    return hours < 24 && minutes < 60;
}

static bool take_name(mc_str *s, date_parts *d)
{
    mc_str word = take_word(s);
    if (word_index(word, "t z utc gmt at st nd rd th", SIZE_MAX) >= 0)
        return true;
    int half = word_index(word, "am pm", 2);
    if (half >= 0) {
        bool valid = d->has_clock && d->hour <= 12;
        d->hour = d->hour % 12 + 12 * half;
        return valid;
    }
    int month = word_index(word,
                           "january february march april may june july august september "
                           "october november december",
                           3);
    if (month >= 0 && !d->month) {
        d->month = month + 1;
        return true;
    }
    return word_index(word, "monday tuesday wednesday thursday friday saturday sunday", 3) >= 0;
}

static bool take_number(mc_str *s, date_parts *d)
{
    mc_str ahead = *s;
    int value, width = take_digits(&ahead, 8, &value);
    if (width <= 2 && ahead.len && ahead.ptr[0] == ':')
        return take_clock(s, d, true);
    if (d->count == 3)
        return take_clock(s, d, false);
    *s = ahead;
    if (width == 8 && d->count == 0) {
        *d = (date_parts){.numbers = {value / 10000, value / 100 % 100, value % 100}, {4, 2, 2}, 3};
        return true;
    }
    d->numbers[d->count] = value;
    d->widths[d->count++] = width;
    d->dotted |= d->count == 1 && s->len && s->ptr[0] == '.';
    return width <= 4;
}

static bool split_date(mc_str s, date_parts *d)
{
    for (bool ok = true; s.len;) {
        char c = s.ptr[0];
        if (g_ascii_isdigit(c))
            ok = take_number(&s, d);
        else if (g_ascii_isalpha(c))
            ok = take_name(&s, d);
        else if (d->has_clock && (c == '+' || c == '-'))
            ok = take_offset(&s, d);
        else if (d->has_clock && (c == '(' || c == '['))
            break; /* the name of the zone, after its offset */
        else if ((ok = c && strchr(" -/.,", c)))
            s = mc_str_skip(s, 1);
        if (!ok)
            return false;
    }
    return d->count == (d->month ? 2 : 3) && d->hour <= 24 && d->minute < 60 && d->second <= 60;
}

/* Builds the time from the numbers at the places given; a `month_at` of -1 is the name. */
static bool join_date(const date_parts *d, int year_at, int month_at, int day_at, mc_time *time)
{
    int year = d->numbers[year_at], day = d->numbers[day_at];
    int month = month_at < 0 ? d->month : d->numbers[month_at];
    if (d->widths[year_at] == 2)
        year += year < 70 ? 2000 : 1900;
    else if (d->widths[year_at] != 4)
        return false;
    if (day > 31 || month > 12 ||
        !g_date_valid_dmy((GDateDay)day, (GDateMonth)month, (GDateYear)year))
        return false;
    /* With March as the first month, the leap day falls at the end of the year. */
    int64_t y = year - (month <= 2), m = (month + 9) % 12;
    int64_t days = y * 365 + y / 4 - y / 100 + y / 400 + (153 * m + 2) / 5 + day - 719469;
    *time = CLAMP(days * MC_DAY + d->hour * MC_HOUR + d->minute * MC_MINUTE +
                      d->second * MC_SECOND + d->fraction - d->offset,
                  FIRST_TIME, LAST_TIME);
    return true;
}

static bool read_epoch(mc_str text, mc_time *time)
{
    char digits[40], *end;
    /* Fewer digits are a year, a date or a count rather than a time since 1973. */
    if (text.len < 9 || text.len >= sizeof digits || text.ptr[4] == '-')
        return false;
    memcpy(digits, text.ptr, text.len);
    digits[text.len] = '\0';
    int64_t whole = g_ascii_strtoll(digits, &end, 10);
    *time =
        *end ? mc_time_from_epoch_real(g_ascii_strtod(digits, &end)) : mc_time_from_epoch(whole);
    return end == digits + text.len && *time != MC_TIME_NONE;
}

/* The two digits at `at`, or more than 99. */
static inline int pair_at(mc_str s, size_t at)
{
    unsigned tens = (uint8_t)s.ptr[at] - (unsigned)'0',
             ones = (uint8_t)s.ptr[at + 1] - (unsigned)'0';
    return tens < 10 && ones < 10 ? (int)(tens * 10 + ones) : 100;
}

/* The fixed form that programs write, YYYY-MM-DD?hh:mm:ss, needs no search for its parts. */
static bool split_fixed(mc_str s, date_parts *d)
{
    const size_t length = strlen("YYYY-MM-DDThh:mm:ss");
    if (s.len < length || s.ptr[4] != '-' || s.ptr[7] != '-' ||
        (s.ptr[10] != 'T' && s.ptr[10] != ' ') || s.ptr[13] != ':' || s.ptr[16] != ':')
        return false;
    int century = pair_at(s, 0), year = pair_at(s, 2);
    *d = (date_parts){.numbers = {century * 100 + year, pair_at(s, 5), pair_at(s, 8)},
                      .widths = {4, 2, 2},
                      .count = 3,
                      .hour = pair_at(s, 11),
                      .minute = pair_at(s, 14),
                      .second = pair_at(s, 17)};
    s = mc_str_skip(s, length);
    take_fraction(&s, d);
    take_char(&s, 'Z');
    return !s.len && century < 100 && year < 100 && d->hour < 24 && d->minute < 60 &&
           d->second < 60;
}

mc_time_status mc_time_read(mc_str text, mc_date_order order, mc_time *time)
{
    date_parts d;
    if (!split_fixed(text, &d)) {
        text = mc_str_trim(text);
        if (read_epoch(text, time))
            return MC_TIME_OK;
        d = (date_parts){0};
        if (!split_date(text, &d))
            return MC_TIME_INVALID;
    }
    bool year_first = d.widths[0] == 4;
    if (d.month)
        return join_date(&d, !year_first, -1, year_first, time) ? MC_TIME_OK : MC_TIME_INVALID;
    if (year_first)
        return join_date(&d, 0, 1, 2, time) ? MC_TIME_OK : MC_TIME_INVALID;

    if (d.dotted && order == MC_DATES_UNKNOWN)
        order = MC_DATES_DAY_FIRST;
    mc_time day_first = 0, month_first = 0;
    bool as_day = order != MC_DATES_MONTH_FIRST && join_date(&d, 2, 1, 0, &day_first);
    bool as_month = order != MC_DATES_DAY_FIRST && join_date(&d, 2, 0, 1, &month_first);
    if (as_day && as_month && day_first != month_first)
        return MC_TIME_AMBIGUOUS;
    *time = as_day ? day_first : month_first;
    return as_day || as_month ? MC_TIME_OK : MC_TIME_INVALID;
}

mc_time mc_time_parse(mc_str text)
{
    mc_time time;
    return mc_time_read(text, MC_DATES_UNKNOWN, &time) == MC_TIME_OK ? time : MC_TIME_NONE;
}

mc_date_order mc_time_order(mc_str text)
{
    mc_time time;
    bool as_day = mc_time_read(text, MC_DATES_DAY_FIRST, &time) == MC_TIME_OK;
    bool as_month = mc_time_read(text, MC_DATES_MONTH_FIRST, &time) == MC_TIME_OK;
    if (as_day == as_month)
        return MC_DATES_UNKNOWN;
    return as_day ? MC_DATES_DAY_FIRST : MC_DATES_MONTH_FIRST;
}

/* 1e11 seconds is in the year 5138, and 1e11 milliseconds in 1973. */
#define EPOCH_STEP INT64_C(100000000000)

mc_time mc_time_from_epoch(int64_t number)
{
    if (number < 0)
        return MC_TIME_NONE;
    if (number < EPOCH_STEP)
        return number * MC_SECOND;
    if (number < EPOCH_STEP * 1000)
        return number * 1000;
    return number < EPOCH_STEP * 1000000 ? number : number / 1000;
}

mc_time mc_time_from_epoch_real(double number)
{
    if (!(number >= 0 && number < 9e18))
        return MC_TIME_NONE;
    if (number < (double)EPOCH_STEP)
        return llround(number * 1e6);
    return mc_time_from_epoch((int64_t)number);
}

static int64_t duration_unit(mc_str word, bool months)
{
    static const struct {
        const char *names;
        int64_t length;
    } units[] = {
        {"ms msec millisecond milliseconds", 1000},
        {"s sec secs second seconds", MC_SECOND},
        {"m min mins minute minutes", MC_MINUTE},
        {"h hr hrs hour hours", MC_HOUR},
        {"d dt day days", MC_DAY},
        {"w wk week weeks", 7 * MC_DAY},
        {"mo mt month months", 30 * MC_DAY},
        {"y yt yr year years", 365 * MC_DAY},
    };
    if (months && mc_str_is(word, "M"))
        return 30 * MC_DAY;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (word_index(word, units[i].names, SIZE_MAX) >= 0)
            return units[i].length;
    }
    return 0;
}

bool mc_duration_parse(mc_str text, int64_t unit, int64_t *duration)
{
    g_autofree char *copy = mc_str_dup(mc_str_trim(text));
    mc_str rest = mc_str_of(copy);
    /* In ISO 8601, M is months until the T. */
    bool months = take_char(&rest, 'P') && !take_char(&rest, 'T');
    double total = 0;
    do {
        if (!rest.len || !g_ascii_isdigit(rest.ptr[0]))
            return false;
        char *end;
        double count = g_ascii_strtod(rest.ptr, &end);
        rest = mc_str_trim(mc_str_of(end));
        mc_str word = take_word(&rest);
        int64_t length = word.len ? duration_unit(word, months) : unit;
        if (!length || (!word.len && rest.len))
            return false;
        months = months && word.len == 1;
        total += count * (double)length;
        take_char(&rest, ',');
        rest = mc_str_trim(rest);
    } while (rest.len);
    *duration = (int64_t)MIN(total, (double)LAST_TIME);
    return true;
}

mc_time_status mc_time_read_typed(const char *text, mc_time now, mc_time *time)
{
    mc_time_status status = mc_time_read(mc_str_of(text), MC_DATES_UNKNOWN, time);
    if (status != MC_TIME_INVALID)
        return status;
    g_autofree char *words = g_strstrip(g_ascii_strdown(text, -1));
    mc_str length = mc_str_of(words);
    length.len -= g_str_has_suffix(words, " ago") ? strlen(" ago") : 0;
    int64_t back = 0;
    if (mc_str_is(length, "yesterday"))
        back = MC_DAY;
    else if (mc_str_is(length, "today"))
        back = now % MC_DAY;
    else if (!mc_str_is(length, "now") && !mc_duration_parse(length, 0, &back))
        return MC_TIME_INVALID;
    *time = now - back;
    return MC_TIME_OK;
}

static char *put_digits(char *out, int value, int width, char after)
{
    for (int i = width - 1; i >= 0; i--, value /= 10)
        out[i] = (char)('0' + value % 10);
    out[width] = after;
    return out + width + 1;
}

char *mc_time_format(mc_time time, char out[MC_TIME_SIZE])
{
    char *at = out;
    if (time != MC_TIME_NONE) {
        time = CLAMP(time, FIRST_TIME, LAST_TIME);
        int fraction = (int)((time - FIRST_TIME) % MC_SECOND);
        time_t seconds = (time_t)((time - fraction) / MC_SECOND);
        struct tm tm;
        gmtime_r(&seconds, &tm);
        at = put_digits(at, tm.tm_year + 1900, 4, '-');
        at = put_digits(at, tm.tm_mon + 1, 2, '-');
        at = put_digits(at, tm.tm_mday, 2, 'T');
        at = put_digits(at, tm.tm_hour, 2, ':');
        at = put_digits(at, tm.tm_min, 2, ':');
        at = put_digits(at, tm.tm_sec, 2, fraction ? '.' : 'Z');
        if (fraction % 1000)
            at = put_digits(at, fraction, 6, 'Z');
        else if (fraction)
            at = put_digits(at, fraction / 1000, 3, 'Z');
    }
    *at = '\0';
    return out;
}

char *mc_duration_format(int64_t duration, char out[MC_TIME_SIZE])
{
    static const struct {
        const char *name;
        int64_t length;
    } units[] = {{"day", MC_DAY},
                 {"hour", MC_HOUR},
                 {"minute", MC_MINUTE},
                 {"second", MC_SECOND},
                 {"millisecond", 1000}};
    size_t i = 0;
    while (i + 1 < G_N_ELEMENTS(units) && duration < units[i].length)
        i++;
    int64_t count = duration / units[i].length;
    g_snprintf(out, MC_TIME_SIZE, "%" G_GINT64_FORMAT " %s%s", count, units[i].name,
               count == 1 ? "" : "s");
    return out;
}
