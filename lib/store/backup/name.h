/* What the name of one file or folder says about its being a backup. */
#pragma once
#include "base/time.h"

/* Weakest first. */
typedef enum {
    MC_HINT_NONE,
    MC_HINT_FAINT,  /* archive, export, daily: as often a live store's word */
    MC_HINT_DATE,   /* 2026-03-01 */
    MC_HINT_COPY,   /* copy, old, snapshots, daily.0, monday, memory.db.1 */
    MC_HINT_BACKUP, /* the word itself */
    MC_HINT_ENDING, /* .bak, .backup, memory.db.old, notes.md~ */
} mc_hint;

typedef struct {
    mc_hint hint;
    bool dated, has_clock;
    bool stamped;    /* it tells one backup from the next: by a date, a weekday or a number */
    bool gathers;    /* it suits a folder of several backups: backups, snapshots, nightly */
    bool plural;     /* "backups" */
    bool ends_so;    /* its very last characters are the word for a backup */
    bool is_prose;   /* a note, whose name may be just its topic: backup.md */
    bool is_sidecar; /* a checksum, script, log or README, as lies beside backups */
} mc_name_reading;

mc_name_reading mc_name_read(const char *name, bool is_folder);

/* What a copy's name has in common with its original's: "memory" for "Memory (old) 2.db.bak". It
 * may be empty. */
char *mc_name_stem(const char *name);

/* The last date in `name`, which may have several components, or MC_TIME_NONE. */
mc_time mc_name_time(const char *name, bool *has_clock);

/* `name`, or a stand-in for one that no file can have: empty, "..", or too long. */
char *mc_name_tame(const char *name);
