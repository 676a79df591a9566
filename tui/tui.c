#include "tui/tui.h"
#include "base/progress.h"
#include "report/lines.h"
#include "tui/model/keys.h"
#include "tui/view/display.h"

#include <poll.h>
#include <unistd.h>

enum { BUSY_MS = 250, IDLE_MS = 2000 };

/* Returns false once the terminal has gone. */
static bool wait_for_events(mc_model *model)
{
    struct pollfd fds[1 + MC_JOB_SLOTS] = {{STDIN_FILENO, POLLIN, 0}};
    for (int slot = 0; slot < MC_JOB_SLOTS; slot++)
        fds[1 + slot] =
            (struct pollfd){model->jobs[slot] ? mc_job_fd(model->jobs[slot]) : -1, POLLIN, 0};
    poll(fds, G_N_ELEMENTS(fds), mc_model_is_busy(model) || model->changed_at ? BUSY_MS : IDLE_MS);
    for (int key; !model->quit && (key = mc_display_key());) {
        mc_keys_press(model, key);
        mc_model_advance(model);
    }
    mc_model_advance(model);
    return !(fds[0].revents & (POLLHUP | POLLERR));
}

bool mc_tui_run(const mc_tui_options *options, GError **error)
{
    mc_progress_watch(NULL, NULL);
    mc_set_concealed("(invalidated; v shows it)");
    if (!mc_display_open(options->color, error))
        return false;
    mc_model *model = mc_model_new(options);
    /* The first rows are made to fit the screen. */
    mc_display_draw(model);
    mc_model_advance(model);
    do
        mc_display_draw(model);
    while (wait_for_events(model) && !model->quit && !mc_progress_cancelled());
    mc_display_close();
    g_autofree char *unsaved = mc_model_finish(model);
    if (unsaved)
        return mc_fail(error, MC_ERROR_FAILED, "verdicts could not be saved; to record them: %s",
                       unsaved);
    return mc_progress_add(0, error);
}
