#include "tui/model/model.h"
#include "archive/archive.h"
#include "text/escape.h"

#include <poll.h>
#include <sys/mman.h>

#define RETRY_AFTER G_TIME_SPAN_SECOND
#define FOLLOW_AGAIN_AFTER (10 * G_TIME_SPAN_SECOND)

/* Stores that change all the time keep it loading for a quarter of that time at most. */
enum { REST_PER_LOAD = 3 };

static const char *const titles[MC_VIEWS] = {
    "Overview", "Findings", "Review",  "Trace",  "Timeline", "Backups", "Quarantine", "Ledger",
    "Stores",   "Records",  "Finding", "Record", "Changes",  "Help",    "Plan",       "Set up"};

const char *mc_view_title(mc_view view)
{
    return titles[view];
}

bool mc_view_is_page(mc_view view)
{
    return view == MC_VIEW_HELP || view == MC_VIEW_PLAN;
}

mc_model *mc_model_new(const mc_tui_options *options)
{
    mc_model *model = g_new0(mc_model, 1);
    model->options = *options;
    for (mc_view view = 0; view < MC_VIEWS; view++)
        mc_panel_init(&model->panels[view]);
    model->prompt.text = g_string_new(NULL);
    model->stale = true;
    bool exists = mc_archive_exists(options->archive);
    model->stack[model->depth++] = exists ? MC_VIEW_OVERVIEW : MC_VIEW_SETUP;
    if (exists && *options->paths)
        mc_model_request(model, MC_DO_ADD, g_strdupv((char **)options->paths));
    return model;
}

mc_view mc_model_view(const mc_model *model)
{
    return model->stack[model->depth - 1];
}

mc_panel *mc_model_panel(mc_model *model)
{
    return &model->panels[mc_model_view(model)];
}

bool mc_model_is_busy(const mc_model *model)
{
    return model->stale || model->jobs[MC_JOB_LOAD] || mc_model_pending(model);
}

unsigned mc_model_traits(const mc_model *model)
{
    const mc_grid *overview = model->panels[MC_VIEW_OVERVIEW].grid;
    return mc_grid_count(overview) ? mc_grid_at(overview, 0).traits : 0;
}

void mc_model_drop_alert(mc_model *model)
{
    g_clear_pointer(&model->alert, g_free);
    g_clear_pointer(&model->alert_line, g_free);
}

void mc_model_show(mc_model *model, mc_view view)
{
    for (int i = 0; i < model->depth; i++) {
        if (view <= MC_VIEW_LAST_TAB || model->stack[i] == view)
            model->depth = i;
    }
    if (view > MC_VIEW_OVERVIEW && view <= MC_VIEW_LAST_TAB)
        model->stack[model->depth++] = MC_VIEW_OVERVIEW;
    model->stack[model->depth++] = view;
    model->panels[view].in_detail = mc_view_is_page(view);
}

bool mc_model_back(mc_model *model)
{
    return model->depth > 1 && model->depth--;
}

static void open_over(mc_model *model, mc_view view, mc_grid *grid, const char *heading,
                      const char *empty)
{
    model->reloading &= ~(1u << view);
    mc_panel_clear(&model->panels[view]);
    mc_panel_init(&model->panels[view]);
    mc_panel_set(&model->panels[view], grid, heading, empty);
    mc_model_show(model, view);
}

void mc_model_show_text(mc_model *model, mc_view view, const char *text)
{
    FILE *file = fdopen(memfd_create("memcase", MFD_CLOEXEC), "w");
    if (!file)
        return;
    mc_grid_writer writer = mc_grid_begin(file);
    mc_grid_add(&writer, (mc_row){.detail = text});
    open_over(model, view, mc_grid_map(fileno(file), 0, mc_grid_end(&writer)), "", "");
    fclose(file);
}

static void set_message(mc_model *model, mc_tone tone, char *escaped)
{
    g_free(model->message);
    model->message = escaped;
    model->message_tone = tone;
}

void mc_model_say(mc_model *model, mc_tone tone, const char *text)
{
    set_message(model, tone, text ? mc_escape(mc_str_of(text)) : NULL);
}

void mc_model_prompt(mc_model *model, const char *label, const char *start,
                     void (*done)(mc_model *model, const char *text))
{
    model->prompt = (mc_prompt){
        .label = label, .text = g_string_assign(model->prompt.text, start), .done = done};
}

static void request_free(mc_request *request)
{
    g_strfreev(request->names);
    g_strfreev(request->sentences);
    g_free(request->point);
    g_free(request->other);
    g_free(request);
}

static void keep_opener(mc_model *model, mc_view view, const mc_request *request)
{
    if (request->task != MC_DO_BROWSE && request->task != MC_DO_RECORD)
        return;
    g_clear_pointer(&model->openers[view], request_free);
    model->openers[view] = g_new(mc_request, 1);
    *model->openers[view] = (mc_request){.task = request->task,
                                         .options = request->options,
                                         .names = g_strdupv(request->names),
                                         .point = g_strdup(request->point)};
}

mc_request *mc_model_request(mc_model *model, mc_task task, char **names)
{
    mc_request *request = g_new(mc_request, 1);
    *request = (mc_request){
        .task = task, .options = &model->options, .names = names ? names : g_new0(char *, 1)};
    request->cells = (size_t)MAX(model->columns, 80) - 1;
    g_queue_push_tail(&model->requests, request);
    return request;
}

const mc_request *mc_model_pending(const mc_model *model)
{
    return model->requests.head ? model->requests.head->data : NULL;
}

void mc_model_decide(mc_model *model, bool yes)
{
    mc_job *job = model->jobs[MC_JOB_ACTION];
    if (job && yes)
        mc_job_answer(job, model->reason);
    else if (job)
        mc_job_cancel(job);
    g_clear_pointer(&model->reason, g_free);
    if (mc_model_view(model) == MC_VIEW_PLAN)
        mc_model_back(model);
}

bool mc_model_cancel(mc_model *model)
{
    if (!model->jobs[MC_JOB_ACTION] || mc_model_pending(model)->task == MC_DO_MARK)
        return false;
    mc_job_cancel(model->jobs[MC_JOB_ACTION]);
    mc_model_say(model, MC_TONE_WARN, "Stopping where that is safe...");
    return true;
}

static void take_reason(mc_model *model, const char *reason)
{
    model->reason = g_strdup(reason);
}

static void decline(mc_model *model)
{
    mc_model_decide(model, false);
}

/* Findings come worst first, so the first that is new, or not seen yet, is the one to tell of. */
static void note_new_finding(mc_model *model, const mc_grid *before, const mc_grid *now)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < mc_grid_count(before); i++)
        g_hash_table_add(known, (char *)mc_grid_at(before, i).name);
    if (model->alert)
        g_hash_table_remove(known, model->alert);
    mc_model_drop_alert(model);
    for (int i = 0; i < mc_grid_count(now) && !model->alert; i++) {
        mc_row row = mc_grid_at(now, i);
        bool is_grave = row.tone == MC_TONE_BAD || row.tone == MC_TONE_WARN;
        if ((i == 0 || is_grave) && !g_hash_table_contains(known, row.name)) {
            model->alert = g_strdup(row.name);
            model->alert_line = g_strdup(row.line);
        }
    }
}

static void take_grid(mc_model *model, mc_job_slot slot, const mc_job_message *message)
{
    mc_view view = (mc_view)message->view;
    bool is_over = view > MC_VIEW_LAST_TAB && view != MC_VIEW_SETUP;
    if (is_over && slot == MC_JOB_LOAD && !(model->reloading & 1u << view))
        return;
    if (view == MC_VIEW_BACKUPS) {
        if (slot == MC_JOB_LOAD && model->shows_check && mc_model_view(model) == view)
            return;
        model->shows_check = slot == MC_JOB_ACTION;
    }
    mc_grid *grid = mc_job_grid(model->jobs[slot], message);
    if (is_over && slot == MC_JOB_ACTION) {
        keep_opener(model, view, mc_model_pending(model));
        open_over(model, view, grid, message->heading, message->text);
        return;
    }
    if (view == MC_VIEW_FINDINGS && model->panels[view].grid)
        note_new_finding(model, model->panels[view].grid, grid);
    /* What was loaded before the latest verdict would bring its record back. */
    if (slot == MC_JOB_LOAD && !model->stale && !mc_model_pending(model))
        g_hash_table_remove_all(model->panels[view].hidden);
    mc_panel *panel = &model->panels[view];
    bool is_unseen = view <= MC_VIEW_LAST_TAB && view != model->stack[model->depth > 1];
    bool at_newest = (view == MC_VIEW_LEDGER || is_unseen) && panel->cursor == 0;
    mc_panel_set(panel, grid, message->heading, message->text);
    if (at_newest)
        panel->cursor = panel->top = 0;
}

static void end_action(mc_model *model, const mc_job_message *message)
{
    mc_request *request = g_queue_peek_head(&model->requests);
    bool failed = message->kind == MC_JOB_FAILED;
    if (model->reason || model->prompt.dropped || model->question_waits)
        decline(model);
    if (model->prompt.dropped)
        model->prompt = (mc_prompt){.text = model->prompt.text};
    model->question_waits = false;
    if (failed && request->task == MC_DO_MARK && message->view != MC_ERROR_NOT_FOUND &&
        !(request->sentences && message->view == MC_ERROR_USAGE)) {
        model->retry_at = g_get_monotonic_time() + RETRY_AFTER;
        set_message(model, MC_TONE_BAD,
                    g_strconcat("Verdict kept, and to be tried again: ", message->text, NULL));
        return;
    }
    if (*message->text)
        set_message(model,
                    !failed                               ? MC_TONE_GOOD
                    : message->view == MC_ERROR_CANCELLED ? MC_TONE_WARN
                                                          : MC_TONE_BAD,
                    g_strdup(message->text));
    model->stale |= request->task >= MC_DO_MARK;
    if (model->stack[0] == MC_VIEW_SETUP && mc_archive_exists(model->options.archive))
        mc_model_show(model, MC_VIEW_OVERVIEW);
    request_free(g_queue_pop_head(&model->requests));
}

static void set_progress(mc_model *model, const mc_job_message *message)
{
    g_free(model->progress);
    if (message->size)
        model->progress =
            g_strdup_printf("%s: %d%%", message->text,
                            (int)(MIN(message->start, message->size) * 100 / message->size));
    else
        model->progress = g_strdup_printf(message->start ? "%s: %" G_GUINT64_FORMAT : "%s",
                                          message->text, message->start);
}

static void end_job(mc_model *model, mc_job_slot slot, const mc_job_message *message)
{
    gint64 now = g_get_monotonic_time();
    g_clear_pointer(&model->jobs[slot], mc_job_free);
    if (slot == MC_JOB_FOLLOW)
        model->follow_at = now + FOLLOW_AGAIN_AFTER;
    else
        g_clear_pointer(&model->progress, g_free);
    if (slot == MC_JOB_LOAD && model->loads_unasked)
        model->rest_until = now + REST_PER_LOAD * (now - model->loaded_at);
    if (slot == MC_JOB_ACTION)
        end_action(model, message);
    else if (message->kind == MC_JOB_FAILED && message->view != MC_ERROR_CANCELLED)
        set_message(model, MC_TONE_BAD, g_strdup(message->text));
}

static void take_news(mc_model *model, mc_job_slot slot)
{
    for (mc_job_message message; model->jobs[slot] && mc_job_next(model->jobs[slot], &message);) {
        if (message.kind == MC_JOB_PROGRESS)
            set_progress(model, &message);
        else if (message.kind == MC_JOB_GRID)
            take_grid(model, slot, &message);
        else if (message.kind == MC_JOB_QUESTION)
            model->question_waits = true;
        else if (message.kind != MC_JOB_CHANGED)
            end_job(model, slot, &message);
        else if ((gint64)message.start >= model->loaded_at)
            model->changed_at = (gint64)message.start;
    }
}

static void start(mc_model *model, mc_job_slot slot, const mc_request *request)
{
    static const mc_work works[] = {mc_work_load,  mc_work_browse, mc_work_record, mc_work_diff,
                                    mc_work_check, mc_work_mark,   mc_work_change};
    g_autoptr(GError) error = NULL;
    if (!model->options.now_named)
        model->options.now = g_get_real_time();
    model->jobs[slot] =
        mc_job_start(slot == MC_JOB_FOLLOW ? mc_work_follow : works[MIN(request->task, MC_DO_ADD)],
                     request, &error);
    if (!error)
        return;
    mc_model_say(model, MC_TONE_BAD, error->message);
    model->retry_at = g_get_monotonic_time() + RETRY_AFTER;
}

static void start_load(mc_model *model)
{
    mc_request load = {.options = &model->options,
                       .view = mc_model_view(model),
                       .is_first = !model->panels[MC_VIEW_OVERVIEW].grid,
                       .rows = model->rows};
    model->loads_unasked = !model->stale;
    model->shows_check &= model->loads_unasked;
    model->stale = false;
    model->changed_at = model->reloading = 0;
    model->loaded_at = g_get_monotonic_time();
    for (int i = 0; i < model->depth; i++) {
        load.open[model->stack[i]] = model->openers[model->stack[i]];
        model->reloading |= 1u << model->stack[i];
    }
    start(model, MC_JOB_LOAD, &load);
}

void mc_model_advance(mc_model *model)
{
    for (mc_job_slot slot = 0; slot < MC_JOB_SLOTS; slot++)
        take_news(model, slot);
    if (model->question_waits && !model->prompt.label) {
        model->question_waits = false;
        mc_model_prompt(model, "Reason, for the ledger: ", "", take_reason);
        model->prompt.dropped = decline;
    }
    gint64 now = g_get_monotonic_time();
    if (!model->jobs[MC_JOB_FOLLOW] && model->stack[0] != MC_VIEW_SETUP &&
        now >= model->follow_at) {
        model->follow_at = now + FOLLOW_AGAIN_AFTER;
        start(model, MC_JOB_FOLLOW, &(mc_request){.options = &model->options});
    }
    const mc_request *next = mc_model_pending(model);
    /* A reader would hold locks that a repair needs, and its result is out of date anyway. */
    bool repairs = next && next->task > MC_DO_MARK;
    if (model->jobs[MC_JOB_LOAD] && (repairs || model->stale)) {
        mc_job_cancel(model->jobs[MC_JOB_LOAD]);
        model->stale = true;
    }
    if (next && !model->jobs[MC_JOB_ACTION] && !(repairs && model->jobs[MC_JOB_LOAD]) &&
        now >= model->retry_at)
        start(model, MC_JOB_ACTION, next);
    bool is_due = model->stale || (model->changed_at && now >= model->rest_until);
    if (is_due && !next && !model->jobs[MC_JOB_LOAD] && !model->quit)
        start_load(model);
}

static void wait_for(mc_model *model, mc_job_slot slot)
{
    for (; model->jobs[slot]; take_news(model, slot))
        poll(&(struct pollfd){mc_job_fd(model->jobs[slot]), POLLIN, 0}, 1, -1);
}

/* Each verdict that is still queued gets one more try. */
static char *save_verdicts(mc_model *model)
{
    GString *unsaved = g_string_new(NULL);
    for (const mc_request *request; (request = mc_model_pending(model));) {
        guint before = model->requests.length;
        if (request->task == MC_DO_MARK)
            start(model, MC_JOB_ACTION, request);
        wait_for(model, MC_JOB_ACTION);
        if (model->requests.length < before)
            continue;
        g_autoptr(GString) command = mc_request_command(request);
        if (request->task == MC_DO_MARK)
            g_string_append_printf(unsaved, "%s%s", unsaved->len ? "; " : "", command->str);
        request_free(g_queue_pop_head(&model->requests));
    }
    return g_string_free(unsaved, !unsaved->len);
}

char *mc_model_finish(mc_model *model)
{
    for (mc_job_slot slot = MC_JOB_LOAD; slot < MC_JOB_SLOTS; slot++)
        if (model->jobs[slot])
            mc_job_cancel(model->jobs[slot]);
    mc_model_cancel(model);
    for (mc_job_slot slot = 0; slot < MC_JOB_SLOTS; slot++)
        wait_for(model, slot);
    char *unsaved = save_verdicts(model);
    for (mc_view view = 0; view < MC_VIEWS; view++) {
        mc_panel_clear(&model->panels[view]);
        g_clear_pointer(&model->openers[view], request_free);
    }
    mc_model_drop_alert(model);
    g_string_free(model->prompt.text, TRUE);
    g_free(model->reason);
    g_free(model->sought);
    g_free(model->judged);
    g_free(model->message);
    g_free(model->progress);
    g_free(model);
    return unsaved;
}
