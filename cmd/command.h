/* A command is one file in cmd/commands that defines mc_command_NAME. Its row feeds parsing, help
 * and completions; its work is done in lib/. */
#pragma once
#include "case/meaning.h"

typedef enum {
    MC_EXIT_OK = 0,
    MC_EXIT_FAILED = 1, /* with `error` set, its code picks the status; without, it is silent */
    MC_EXIT_USAGE = 2,
    MC_EXIT_UNREADABLE = 3,
    MC_EXIT_FINDINGS = 4,
    MC_EXIT_UNVERIFIED = 5,
    MC_EXIT_LOCKED = 6,
    MC_EXIT_INTERRUPTED = 130,
} mc_exit;

/* The options that it takes besides its own and --json, --archive, --now and --color. */
typedef enum {
    MC_COMMAND_WRITES = 1 << 0,  /* --dry-run, --reason, --yes */
    MC_COMMAND_MAPS = 1 << 1,    /* --map */
    MC_COMMAND_REVEALS = 1 << 2, /* --reveal */
    MC_COMMAND_REFS = 1 << 3,    /* an argument "-" stands for the lines of stdin */
    MC_COMMAND_MEANING = 1 << 4, /* --meaning, --no-meaning, --budget */
    MC_COMMAND_CREATES = 1 << 5, /* its archive is ./.memcase, and none above */
} mc_command_flags;

/* Where `memcase --help` lists it. */
typedef enum {
    MC_GROUP_LOOK,
    MC_GROUP_ARCHIVE,
    MC_GROUP_INVESTIGATE,
    MC_GROUP_RECOVER,
    MC_GROUP_BACKUPS,
    MC_GROUP_OTHER,
    MC_GROUP_COUNT,
} mc_command_group;

typedef struct mc_command mc_command;

/* One run of a command. */
typedef struct {
    const mc_command *command;
    char **args; /* ends with NULL */
    int count;
    mc_importers importers;
    mc_map *map;
    char *archive;      /* --archive, $MEMCASE_ARCHIVE, or the nearest; "" if that is refused */
    bool archive_named; /* by either of the first two */
    mc_time now;        /* --now, or the clock; for rules only */
    bool now_named;
    const char *reason; /* may be NULL */
    mc_meaning_wish meaning;
    bool json, dry_run, yes, reveal;
    bool color;   /* on stdout */
    size_t width; /* of stdout in cells; SIZE_MAX if it is not a terminal */
} mc_cli;

enum { MC_ANY_ARGS = G_MAXINT };

struct mc_command {
    const char *name, *usage, *summary;
    const char *example; /* one command line, or several */
    mc_command_group group;
    int min_args, max_args;
    mc_command_flags flags;
    /* Optional; ends with an empty entry. Use G_OPTION_ARG_FILENAME for text: it keeps the bytes.
     */
    const GOptionEntry *options;
    mc_exit (*run)(mc_cli *cli, GError **error);
};

/* Every command, in the order of their names; ends with NULL. */
extern const mc_command *const mc_commands[];
