/* What the replays of commands share. Private to format/rdb.
 *
 * A log has only commands that changed something, and none that depends on chance or on the clock:
 * the server writes those as others. So a condition matters only where it is tested for each of
 * several elements. */
#pragma once
#include "format/rdb/keyspace.h"

typedef struct {
    mc_rdb_keyspace *space;
    const mc_str *words;
    size_t count;
    mc_rdb_held *held; /* that the first argument names, for a command of one kind of key */
    int variant;
} mc_rdb_call;

typedef struct {
    const char *name; /* in lower case */
    size_t least;     /* words, with the name */
    /* False, with nothing changed, if it cannot work out what the command did. */
    bool (*replay)(const mc_rdb_call *call);
    int variant;
} mc_rdb_command;

/* Each ends with a row that has no name. The key is there when these are called, if empty. */
extern const mc_rdb_command mc_rdb_string_commands[], mc_rdb_list_commands[], mc_rdb_set_commands[],
    mc_rdb_sorted_set_commands[], mc_rdb_hash_commands[], mc_rdb_stream_commands[],
    mc_rdb_array_commands[];

/* In any letter case; false past the last word. */
static inline bool mc_rdb_word_is(const mc_rdb_call *call, size_t at, const char *word)
{
    return at < call->count && call->words[at].len == strlen(word) &&
           g_ascii_strncasecmp(call->words[at].ptr, word, strlen(word)) == 0;
}

/* Each word is followed by a byte that is no part of a number. */
static inline int64_t mc_rdb_integer(const mc_rdb_call *call, size_t at)
{
    return at < call->count ? g_ascii_strtoll(call->words[at].ptr, NULL, 10) : 0;
}

enum { MC_RDB_IN_SECONDS = 1, MC_RDB_FROM_NOW = 2 };

/* The time that the word gives, in milliseconds since 1970 unless `how` says otherwise. */
static inline mc_time mc_rdb_expiry(const mc_rdb_call *call, size_t at, int how)
{
    int64_t unit = how & MC_RDB_IN_SECONDS ? MC_SECOND : 1000;
    return CLAMP(mc_rdb_integer(call, at), 1, INT64_MAX / 2 / unit) * unit +
           (how & MC_RDB_FROM_NOW ? call->space->written : 0);
}

/* Sets `expires` by any EX, PX, EXAT or PXAT in those words. Returns whether KEEPTTL is there. */
static inline bool mc_rdb_expiry_among(const mc_rdb_call *call, size_t from, size_t to,
                                       mc_time *expires)
{
    static const char *const options[] = {"pxat", "exat", "px", "ex"};
    bool keeps = false;
    for (size_t at = from; at < to; at++) {
        keeps |= mc_rdb_word_is(call, at, "keepttl");
        for (int how = 0; how < (int)G_N_ELEMENTS(options); how++)
            *expires = mc_rdb_word_is(call, at, options[how]) ? mc_rdb_expiry(call, at + 1, how)
                                                              : *expires;
    }
    return keeps;
}
