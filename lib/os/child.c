#include "os/child.h"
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

bool mc_child_run(const mc_child *child, GString *said, GError **error)
{
    g_autofree char *program = g_find_program_in_path(*child->argv);
    if (!program)
        return mc_fail(error, MC_ERROR_NOT_FOUND, "the program %s is needed, and is not on PATH",
                       *child->argv);
    g_auto(mc_fd) out = open(child->output, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (out < 0)
        return mc_fail_errno(error, "cannot create %s", child->output);
    g_auto(mc_fd) in = child->input ? mc_file_open(child->input, NULL, error) : -1;
    if (child->input && in < 0)
        return false;
    GPid pid;
    g_auto(mc_fd) pipe = -1;
    g_autoptr(GError) failure = NULL;
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, child->argv, child->environment, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
            detach, NULL, in, out, -1, NULL, NULL, 0, &pid, NULL, NULL, &pipe, &failure))
        return mc_fail(error, MC_ERROR_IO, "cannot run %s: %s", program, failure->message);
    bool heard = listen_to(child, pid, pipe, said, error);
    if (!heard)
        kill(-pid, SIGKILL);
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return heard && (status == 0 || mc_fail(error, MC_ERROR_FAILED, "%s failed", *child->argv));
}
