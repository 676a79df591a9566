/* What logs say that agents did.
 *
 * A log's importer emits each event as a record, so that events are archived and replayed like any
 * other: `kind` is the event's kind, `derived_from` the ids read or written, and `other_text` a
 * JSON object of what else is known. */
#pragma once
#include "format/value.h"
#include "store/record.h"
#include "text/text.h"

typedef enum {
    MC_EVENT_OTHER,
    MC_EVENT_READ,
    MC_EVENT_WRITE,
    MC_EVENT_DELETE,
    MC_EVENT_ACTION, /* a call of a tool */
} mc_event_kind;

typedef struct {
    mc_event_kind kind;
    mc_time time;
    mc_str session;
    mc_str ids;  /* joined by line feeds */
    mc_str tool; /* of an action */
    mc_str args; /* of an action: JSON */
    mc_str call; /* of an action: the id that its product gave it */
    mc_str seen; /* text that reached the model, or for a write the text written */
    /* For mc_event_pack(): the calls that a model asked for in answer, as a JSON array of objects
     * with `tool`, `call`, `time` and `args`. Each comes back as an event of its own. */
    mc_str requests;
    mc_str file;     /* of a write to a note, or a read of one: its path, as the agent gave it */
    bool by_command; /* of such a write: `seen` is a shell command, and not the lines */
    /* A read that does not show all that it returned, or a write to a note that also shows lines
     * which were there before. */
    bool partial;
    bool failed;
    bool requested; /* an action that a model asked for; its run may be logged as well */

    const mc_store *store;
    guint order;      /* in the logs, which decides between equal times */
    mc_str trace;     /* of telemetry */
    uint32_t message; /* for a caller's number of the message that shows it; otherwise 0 */
} mc_event;

/* For importers: puts `event` into a record. Its strings live in `arena`. */
void mc_event_pack(const mc_event *event, mc_record *record, mc_arena *arena);

typedef struct {
    GArray *list; /* mc_event */
    mc_arena *arena;
    bool cut_short; /* later messages of transcripts were left out, to bound memory */
} mc_events;

mc_events *mc_events_new(void);
void mc_events_free(mc_events *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_events, mc_events_free)

/* Whether the record is an event rather than a memory, also inside a backup. */
bool mc_record_is_event(const mc_record *record);
bool mc_store_is_log(const mc_store *store);
void mc_events_add(mc_events *events, const mc_record *record);
bool mc_record_is_message(const mc_record *record);
/* Takes any record. A message of a transcript or checkpoint is an event as well as a memory: what
 * the model was given, or the calls that it made, which its importer gives as a JSON array on
 * the last line of `other_text`, or as its text. */
void mc_events_add_message(mc_events *events, const mc_record *record);
/* By session, then time. The same event, met in two logs, is kept once. */
void mc_events_sort(mc_events *events);

static inline const mc_event *mc_events_at(const mc_events *events, guint index)
{
    return &g_array_index(events->list, mc_event, index);
}

/* The index after the last event of the session that has the one at `first`. An event that names no
 * session is a session of its own. */
guint mc_events_session_end(const mc_events *events, guint first);

#define MC_FORMAT_EVENTS "events"
#define MC_FORMAT_OTLP "otlp"
/* How the names end of the other formats whose records are packed events. */
#define MC_FORMAT_TRANSCRIPT "-transcript"
