#include "os/child.h"
#include "base/limits.h"
#include "base/progress.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MS = 100, MOST_SAID = 64 * 1024 };

static void detach(void *unused G_GNUC_UNUSED)
{
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* What it has started, such as ssh's master, may keep the pipe open after it has gone. */
static bool has_ended(GPid pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

static bool listen_to(const mc_child *child, GPid pid, int pipe, GString *said, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + child->seconds * G_TIME_SPAN_SECOND;
    for (;;) {
        char block[4096];
        bool ended = has_ended(pid);
        bool ready = poll(&(struct pollfd){.fd = pipe, .events = POLLIN}, 1, POLL_MS) > 0;
        ssize_t got = ready ? TEMP_FAILURE_RETRY(read(pipe, block, sizeof block)) : 0;
        if (!mc_progress_add(0, error))
            return false;
        if (got <= 0 && (ready || ended))
            return true;
        if (said->len < MOST_SAID)
            g_string_append_len(said, block, got);
        if (child->seconds && g_get_monotonic_time() > deadline)
            return mc_fail(error, MC_ERROR_IO, "%s has not answered in %d seconds", *child->argv,
                           child->seconds);
    }
}

/* Its output goes to `out`, or if that is -1 to `out_pipe`. */
static bool start(const mc_child *child, int out, GPid *pid, int *out_pipe, int *error_pipe,
                  GError **error)
{
    g_auto(mc_fd) in = child->input ? mc_file_open(child->input, NULL, error) : -1;
    if (child->input && in < 0)
        return false;
    g_autoptr(GError) failure = NULL;
    return g_spawn_async_with_pipes_and_fds(NULL, child->argv, child->environment,
                                            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, detach,
                                            NULL, in, out, -1, NULL, NULL, 0, pid, NULL, out_pipe,
                                            error_pipe, &failure) ||
           mc_fail(error, MC_ERROR_IO, "cannot run %s: %s", *child->argv, failure->message);
}

/* Ends it unless it was `heard` out, and says whether it exited with 0. */
static bool finish(GPid pid, bool heard)
{
    if (!heard)
        kill(-pid, SIGKILL);
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return status == 0;
}

bool mc_child_run(const mc_child *child, GString *said, GError **error)
{
    g_autofree char *program = g_find_program_in_path(*child->argv);
    if (!program)
        return mc_fail(error, MC_ERROR_NOT_FOUND, "the program %s is needed, and is not on PATH",
                       *child->argv);
    g_auto(mc_fd) out = open(child->output, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (out < 0)
        return mc_fail_errno(error, "cannot create %s", child->output);
    GPid pid;
    g_auto(mc_fd) pipe = -1;
    if (!start(child, out, &pid, NULL, &pipe, error))
        return false;
    bool heard = listen_to(child, pid, pipe, said, error);
    bool succeeded = finish(pid, heard);
    return heard && (succeeded || mc_fail(error, MC_ERROR_FAILED, "%s failed", *child->argv));
}

/* Returns whether there was anything, and closes the pipe at its end. */
static bool take_block(struct pollfd *pipe, GString *into)
{
    char block[1 << 16];
    if (pipe->fd < 0 || !pipe->revents)
        return false;
    ssize_t got = TEMP_FAILURE_RETRY(read(pipe->fd, block, sizeof block));
    pipe->fd = got > 0 ? pipe->fd : -1;
    g_string_append_len(into, block, MAX(got, 0));
    return got > 0;
}

/* `known` bytes of `pending` have no line feed. */
static bool take_lines(GString *pending, size_t known, mc_child_listener listen, void *data,
                       GError **error)
{
    size_t start = 0;
    for (const char *end; (end = memchr(pending->str + known, '\n', pending->len - known));) {
        if (!listen(mc_str_between(pending->str + start, end), data, error))
            return false;
        start = known = (size_t)(end - pending->str) + 1;
    }
    g_string_erase(pending, 0, (gssize)start);
    return true;
}

static bool follow(const mc_child *child, GPid pid, struct pollfd pipes[2],
                   mc_child_listener listen, void *data, GString *said, GError **error)
{
    g_autoptr(GString) pending = g_string_new(NULL);
    for (gint64 heard = g_get_monotonic_time(); mc_progress_add(0, error);) {
        size_t known = pending->len;
        bool ended = has_ended(pid);
        if (poll(pipes, 2, ended ? 0 : pipes[0].fd < 0 ? 1 : POLL_MS) == 0 && ended)
            return true;
        if (take_block(&pipes[1], said) && said->len > MOST_SAID)
            g_string_erase(said, 0, (gssize)(said->len - MOST_SAID));
        if (take_block(&pipes[0], pending)) {
            if (!take_lines(pending, known, listen, data, error))
                return false;
            heard = g_get_monotonic_time();
        }
        if (pending->len > MC_MAX_RECORD_SIZE)
            return mc_fail(error, MC_ERROR_LIMIT, "%s has written a line of more than %d MiB",
                           *child->argv, (int)(MC_MAX_RECORD_SIZE / MC_MIB));
        if (g_get_monotonic_time() - heard > child->seconds * G_TIME_SPAN_SECOND)
            return mc_fail(error, MC_ERROR_IO, "%s has not answered for %d seconds", *child->argv,
                           child->seconds);
    }
    return false;
}

bool mc_child_stream(const mc_child *child, mc_child_listener listen, void *data, GString *said,
                     bool *has_failed, GError **error)
{
    GPid pid;
    g_auto(mc_fd) out = -1, errors = -1;
    if (!start(child, -1, &pid, &out, &errors, error))
        return false;
    struct pollfd pipes[] = {{.fd = out, .events = POLLIN}, {.fd = errors, .events = POLLIN}};
    bool heard = follow(child, pid, pipes, listen, data, said, error);
    *has_failed = !finish(pid, heard);
    return heard;
}
