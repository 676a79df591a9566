#include "tui/model/job.h"
#include "base/progress.h"
#include "text/escape.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct mc_job_process {
    int socket;
    FILE *grids;
};

struct mc_job {
    pid_t pid;
    int socket, grids;
    bool cancelled;
};

static void send_news(const mc_job_process *worker, mc_job_message message, const char *text)
{
    g_autofree char *safe = mc_escape_clipped(mc_str_of(text), sizeof message.text / 4 - 1);
    g_strlcpy(message.text, safe, sizeof message.text);
    TEMP_FAILURE_RETRY(send(worker->socket, &message, sizeof message,
                            MSG_NOSIGNAL | (message.kind == MC_JOB_PROGRESS ? MSG_DONTWAIT : 0)));
}

static void send_progress(const char *step, uint64_t done, uint64_t total, void *worker)
{
    if (step)
        send_news(worker, (mc_job_message){.kind = MC_JOB_PROGRESS, .start = done, .size = total},
                  step);
}

mc_grid_writer mc_worker_begin(mc_job_process *worker)
{
    return mc_grid_begin(worker->grids);
}

void mc_worker_send(mc_job_process *worker, mc_grid_writer *writer, int view, const char *heading,
                    const char *empty)
{
    mc_job_message message = {.kind = MC_JOB_GRID, .view = view, .start = writer->start};
    message.size = mc_grid_end(writer);
    g_strlcpy(message.heading, heading, sizeof message.heading);
    send_news(worker, message, empty);
}

void mc_worker_changed(mc_job_process *worker, gint64 when)
{
    send_news(worker, (mc_job_message){.kind = MC_JOB_CHANGED, .start = (uint64_t)when}, "");
}

void mc_worker_page(mc_job_process *worker, int view, const char *text)
{
    mc_grid_writer writer = mc_worker_begin(worker);
    mc_grid_add(&writer, (mc_row){.detail = text});
    mc_worker_send(worker, &writer, view, "", "");
}

char *mc_worker_ask(mc_job_process *worker, GError **error)
{
    mc_job_message answer = {.kind = MC_JOB_QUESTION};
    send_news(worker, answer, "");
    if (TEMP_FAILURE_RETRY(recv(worker->socket, &answer, sizeof answer, 0)) == sizeof answer)
        return g_strdup(answer.text);
    mc_fail(error, MC_ERROR_CANCELLED, "nothing was changed");
    return NULL;
}

static void on_cancel(int number G_GNUC_UNUSED)
{
    mc_progress_cancel(true);
}

/* The child leaves the terminal alone, and no signal from it ends a repair half way. */
static _Noreturn void run_child(const mc_job *job, mc_work work, const void *data)
{
    setsid();
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = 0; fd < getdtablesize() && fd < 1024; fd++) {
        if (fd <= STDERR_FILENO)
            dup2(null, fd);
        else if (fd != null && fd != job->socket && fd != job->grids)
            close(fd);
    }
    mc_job_process worker = {job->socket, fdopen(job->grids, "w")};

    mc_progress_watch(send_progress, &worker);
    g_autoptr(GError) error = NULL;
    g_autofree char *outcome = work(&worker, data, &error);
    send_news(&worker,
              (mc_job_message){.kind = outcome ? MC_JOB_DONE : MC_JOB_FAILED,
                               .view = error ? error->code : 0},
              outcome ? outcome
              : error ? error->message
                      : "it failed");
    _exit(0);
}

/* A signal that has stopped the interface must not stop the child that saves its last verdicts, and
 * one that is sent to the child at once must not be lost. */
static pid_t fork_quietly(void)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    pid_t pid = fork();
    if (pid == 0) {
        mc_progress_cancel(false);
        sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_cancel, .sa_flags = SA_RESTART},
                  NULL);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid;
}

mc_job *mc_job_start(mc_work work, const void *data, GError **error)
{
    int ends[2] = {-1, -1};
    mc_job job = {.grids = memfd_create("memcase", MFD_CLOEXEC), .pid = -1};
    if (job.grids >= 0 && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0)
        job.pid = fork_quietly();
    job.socket = ends[job.pid == 0];
    if (job.pid == 0)
        run_child(&job, work, data);
    if (job.pid < 0) {
        mc_fail_errno(error, "cannot start the work");
        close(job.grids);
        close(ends[0]);
    }
    close(ends[1]);
    return job.pid < 0 ? NULL : g_memdup2(&job, sizeof job);
}

int mc_job_fd(const mc_job *job)
{
    return job->socket;
}

bool mc_job_next(mc_job *job, mc_job_message *message)
{
    ssize_t got = recv(job->socket, message, sizeof *message, MSG_DONTWAIT);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    if (got != sizeof *message)
        *message = (mc_job_message){
            .kind = MC_JOB_FAILED,
            .view = job->cancelled ? MC_ERROR_CANCELLED : MC_ERROR_FAILED,
            .text = "the work ended without a word; 'memcase status' says where things stand"};
    return true;
}

mc_grid *mc_job_grid(const mc_job *job, const mc_job_message *message)
{
    return mc_grid_map(job->grids, message->start, message->size);
}

void mc_job_answer(mc_job *job, const char *reason)
{
    mc_job_message answer = {0};
    g_strlcpy(answer.text, reason, sizeof answer.text);
    send(job->socket, &answer, sizeof answer, MSG_NOSIGNAL);
}

void mc_job_cancel(mc_job *job)
{
    shutdown(job->socket, SHUT_WR);
    if (!job->cancelled)
        kill(job->pid, SIGTERM);
    job->cancelled = true;
}

void mc_job_free(mc_job *job)
{
    close(job->socket);
    close(job->grids);
    TEMP_FAILURE_RETRY(waitpid(job->pid, NULL, 0));
    g_free(job);
}
