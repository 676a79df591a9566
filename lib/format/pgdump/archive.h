/* pg_dump's own formats: the custom one, and the folder of toc.dat and its parts, which is also
 * what its tar format unpacks to. An archive is read by writing out the SQL script that it stands
 * for, and changed by splices of that script. Nothing in it is executed. */
#pragma once
#include "format/spliced.h"

#define MC_PG_TOC_NAME "toc.dat"
/* The tar format repeats its schema in this script, which pg_restore does not read. */
#define MC_PG_SCRIPT_NAME "restore.sql"

typedef struct mc_pg_archive mc_pg_archive;

bool mc_pg_archive_sniff(mc_str head);
/* Whether the file that starts so is a toc.dat, whose data lies in the files beside it. */
bool mc_pg_archive_has_parts(mc_str head);
/* Whether pg_dump gives such a name to one of those. */
bool mc_pg_archive_names_part(const char *name);
/* The database that was dumped, within `head`; or unknown. */
mc_str mc_pg_archive_database(mc_str head);

/* `fd` is borrowed. The script takes room in $TMPDIR until the archive is freed. It holds all that
 * could be read, and `damage` gets the first reason why that is not all. */
mc_pg_archive *mc_pg_archive_open(int fd, GError **damage);
void mc_pg_archive_free(mc_pg_archive *archive);

/* Lent; -1 if there is none. All definitions come before the first row. */
int mc_pg_archive_script(const mc_pg_archive *archive);

/* Writes the archive with `splices` of its script, which are mc_spliced_part, each within one
 * statement or one table's rows, and with the statements of `ending` after all others. Parts that
 * change are replaced in their folder, one by one. What does not change keeps its bytes. */
bool mc_pg_archive_rewrite(const mc_pg_archive *archive, const GArray *splices, mc_str ending,
                           mc_draft *out, GError **error);
