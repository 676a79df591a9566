/* Which session wrote a record. Ask here: the trace, diffs and the terminal interface must agree.
 *
 *     g_autoptr(mc_authors) authors = mc_authors_read(estate->stores, error);
 *     mc_author author = mc_authors_find(authors, record);
 *
 * The answer comes from the writes that logs and transcripts show, and failing those from what the
 * record says of itself. */
#pragma once
#include "store/event.h"

typedef struct mc_authors mc_authors;

/* Its strings are lent by the mc_authors or by the record. */
typedef struct {
    mc_str session; /* empty if nothing tells */
    mc_str tool;    /* with which it wrote, where a transcript shows that */
    mc_time time;   /* MC_TIME_NONE unless a log shows the write */
} mc_author;

/* Reads the logs among `stores` (of mc_store), and keeps only their writes. */
mc_authors *mc_authors_read(const GPtrArray *stores, GError **error);
/* For a caller that has the events, which must outlive the result and stay as they are. */
mc_authors *mc_authors_of(const mc_events *events);
void mc_authors_free(mc_authors *authors);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_authors, mc_authors_free)

/* Of the text that `record` has, which may be an earlier version's. */
mc_author mc_authors_find(mc_authors *authors, const mc_record *record);

/* The last write that put a line of `record` into its file, no later than `until` unless that is
 * MC_TIME_NONE; or NULL. A session that only wrote the file again is not the author. */
const mc_event *mc_authors_file_write(mc_authors *authors, const mc_record *record, mc_time until);

/* For an event whose file has the name of the record's. Paths differ where the stores were copied
 * from another machine, so that is enough, unless its file is another one that is here too. */
bool mc_event_is_of_other_file(const mc_event *write, const mc_record *record);
