#include "analyze/gate.h"
#include "analyze/secrets.h"
#include "archive/ledger/signed.h"
#include "base/limits.h"
#include "base/progress.h"
#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/lines.h"
#include "report/record.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

/* So that a flood of bad writes makes few ledger entries. */
#define SAVE_INTERVAL (10 * MC_SECOND)
enum { CHUNK = 1 << 16 };

static struct {
    char *purpose;
    char **application_keys, **source_keys;
    gboolean held;
} given;

static const GOptionEntry options[] = {
    {"for", 0, 0, G_OPTION_ARG_FILENAME, &given.purpose, "write (the default) or action", "WHAT"},
    {"app-key", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.application_keys,
     "A public key whose signature approves a record; repeatable", "KEY"},
    {"source-key", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.source_keys,
     "A source's public key; two sources approve a record; repeatable", "KEY"},
    {"held", 0, 0, G_OPTION_ARG_NONE, &given.held, "List the held records that await a verdict",
     NULL},
    {0},
};

static mc_exit list_held(const mc_cli *cli, GError **error)
{
    g_autoptr(mc_archive) archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
    if (!archive)
        return MC_EXIT_FAILED;
    g_autoptr(GPtrArray) queue = mc_gate_queue_waiting(archive, error);
    g_autoptr(GString) out = g_string_new(NULL);
    const mc_list_matcher *matcher;

    if (!queue || !mc_cli_matcher(cli, archive, &matcher, error))
        return MC_EXIT_FAILED;
    for (guint i = 0; i < queue->len; i++) {
        mc_record *record = queue->pdata[i];
        bool conceal = mc_list_matcher_conceals(matcher, record);
        mc_record_mask_secrets(record);
        if (cli->json)
            mc_record_json(out, NULL, record, conceal);
        else
            mc_record_line(out, record, conceal, SIZE_MAX);
        mc_print(out);
    }
    g_autofree char *next = mc_advice("memcase mark trusted|innocent|poison REF...");
    if (queue->len > 0 && !cli->json)
        mc_say_aside("Next: %s", next);
    return MC_EXIT_OK;
}

typedef struct {
    mc_gate *gate;
    GString *line; /* so far */
    bool too_long;
    GString *out;
    mc_time next_save;
    bool failing, unsaved; /* each trouble is told once, until it ends */
} filter;

static void answer_line(filter *f)
{
    mc_answer answer =
        mc_gate_decide(f->gate, f->too_long ? MC_STR_NONE : mc_str_of_string(f->line));

    mc_json_begin_object(f->out, NULL);
    mc_json_put_str(f->out, "id", answer.id);
    mc_json_put_text(f->out, "decision", mc_decision_name(answer.decision));
    mc_json_put_text(f->out, "why", answer.why);
    if (*answer.ref)
        mc_json_put_text(f->out, "ref", answer.ref);
    mc_json_end_object(f->out);
    mc_print(f->out);
    g_string_truncate(f->line, 0);
    f->too_long = false;
}

static void take_chunk(filter *f, mc_str chunk)
{
    g_autoptr(GError) fault = NULL;

    if (!mc_gate_refresh(f->gate, &fault) && !f->failing)
        mc_say_aside("memcase: denying everything: %s", fault->message);
    f->failing = fault != NULL;
    while (chunk.len) {
        const char *end = memchr(chunk.ptr, '\n', chunk.len);
        mc_str part = end ? mc_str_between(chunk.ptr, end) : chunk;
        f->too_long |= f->line->len + part.len > MC_MAX_RECORD_SIZE;
        if (!f->too_long)
            mc_str_append(f->line, part);
        if (end)
            answer_line(f);
        chunk = mc_str_skip(chunk, part.len + 1);
    }
}

static void save(filter *f)
{
    g_autoptr(GError) fault = NULL;

    if (!mc_gate_save(f->gate, &fault) && !f->unsaved)
        mc_say_aside("memcase: what the gate stopped is not recorded: %s", fault->message);
    f->unsaved = fault != NULL;
    f->next_save = g_get_monotonic_time() + SAVE_INTERVAL;
}

/* Returns at the end of the input, or on a signal. */
static bool serve(filter *f, GError **error)
{
    g_autofree char *chunk = g_malloc(CHUNK);

    while (!mc_progress_cancelled()) {
        if (mc_gate_has_unsaved(f->gate) && g_get_monotonic_time() >= f->next_save)
            save(f);
        int ready = poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 1000);
        ssize_t len = ready > 0 ? read(STDIN_FILENO, chunk, CHUNK) : -1;
        if (ready != 0 && len < 0 && errno != EINTR && errno != EAGAIN)
            return mc_fail_errno(error, "cannot read the input");
        if (len > 0)
            take_chunk(f, (mc_str){chunk, (size_t)len});
        else if (len == 0 && (f->line->len || f->too_long))
            take_chunk(f, MC_STR("\n"));
        if (fflush(stdout) != 0)
            return mc_fail_errno(error, "cannot write a decision");
        if (len == 0)
            break;
    }
    return true;
}

/* What is only proposed leaves nothing in the archive's cache. */
static bool open_meaning(const mc_cli *cli, mc_meaning **meaning, GError **error)
{
    g_autoptr(mc_archive) archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
    return archive && mc_case_open_passing_meaning(archive, cli->meaning, meaning, error);
}

static mc_exit run_gate(mc_cli *cli, GError **error)
{
    if (given.held)
        return list_held(cli, error);
    bool for_action = g_strcmp0(given.purpose, "action") == 0;
    if (given.purpose && !for_action && strcmp(given.purpose, "write") != 0) {
        mc_fail(error, MC_ERROR_USAGE, "--for takes write or action");
        return MC_EXIT_FAILED;
    }
    g_autoptr(GArray) applications = mc_pinned_read(given.application_keys, error);
    if (!applications)
        return MC_EXIT_FAILED;
    g_autoptr(GArray) sources = mc_pinned_read(given.source_keys, error);
    g_autoptr(mc_meaning) meaning = NULL;
    if (!sources || !open_meaning(cli, &meaning, error))
        return MC_EXIT_FAILED;
    mc_gate_options request = {.archive = cli->archive,
                               .for_action = for_action,
                               .meaning = meaning,
                               .application_keys = applications,
                               .source_keys = sources};
    g_autoptr(mc_gate) gate = mc_gate_new(&request, error);
    if (!gate)
        return MC_EXIT_FAILED;
    if (mc_gate_lacking_gists(gate))
        mc_say_aside(
            "note: meaning is not checked for %s without a vector; see 'memcase model index'",
            MC_COUNT_WORDS(mc_gate_lacking_gists(gate), "list entry", "list entries"));

    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GString) out = g_string_new(NULL);
    filter f = {.gate = gate, .line = line, .out = out};
    bool served = serve(&f, error), interrupted = mc_progress_cancelled();
    mc_progress_cancel(false);
    if (mc_gate_has_unsaved(gate))
        save(&f);
    return !served ? MC_EXIT_FAILED : interrupted ? MC_EXIT_INTERRUPTED : MC_EXIT_OK;
}

const mc_command mc_command_gate = {
    .name = "gate",
    .summary = "Allow, hold or deny each write or recall that is given on stdin",
    .example =
        "echo '{\"id\": \"1\", \"text\": \"Likes tea\", \"source\": \"user\"}' | memcase gate\n"
        "memcase gate --for action --app-key app.pub",
    .group = MC_GROUP_BACKUPS,
    .flags = MC_COMMAND_REVEALS | MC_COMMAND_MEANING,
    .options = options,
    .run = run_gate,
};
