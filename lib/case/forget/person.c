#include "case/forget/person.h"
#include "archive/list/forgets.h"
#include "case/forget/forget_private.h"

static void free_job(void *job)
{
    mc_forgetting_free(job);
}

static int logins_last(const void *a, const void *b)
{
    return (*(mc_forgetting *const *)a)->is_login - (*(mc_forgetting *const *)b)->is_login;
}

GPtrArray *mc_forget_plan_all(const mc_plan_context *context, const mc_forget_request *request,
                              GError **error)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(free_job);
    mc_forget_request one = *request;
    do {
        one.owner = request->ids ? request->ids[jobs->len] : NULL;
        mc_forgetting *job = mc_forget_plan(context, &one, error);
        if (!job)
            return NULL;
        g_ptr_array_add(jobs, job);
    } while (request->ids && request->ids[jobs->len]);
    g_ptr_array_sort(jobs, logins_last);
    return g_steal_pointer(&jobs);
}

static bool plan_again(GPtrArray *jobs, guint place, GError **error)
{
    mc_forgetting *old = jobs->pdata[place];
    mc_forgetting *job = mc_forget_plan(&old->context, &old->request, error);
    if (!job)
        return false;
    mc_forgetting_free(old);
    jobs->pdata[place] = job;
    return true;
}

static bool apply(GPtrArray *jobs, GError **error)
{
    /* The later ids are listed at once, so that they show as unfinished if this run stops. */
    for (guint i = 1; i < jobs->len; i++) {
        if (!mc_forget_begin(jobs->pdata[i], error))
            return false;
    }
    for (guint i = 0; i < jobs->len; i++) {
        /* Its plan is of the stores and the list as they were before the others. */
        if ((jobs->len > 1 && !plan_again(jobs, i, error)) ||
            !mc_forget_remove(jobs->pdata[i], error))
            return false;
    }
    for (guint i = 0; i < jobs->len; i++) {
        if (!mc_forget_end(jobs->pdata[i], error))
            return false;
    }
    return true;
}

bool mc_forget_apply_all(GPtrArray *jobs, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (apply(jobs, &failure))
        return true;
    /* The failure of an operation that stays pending has said so. */
    bool is_said = mc_operation_pending(((const mc_forgetting *)jobs->pdata[0])->context.archive);
    return mc_fail(error, (mc_error_code)failure->code, "%s%s", failure->message,
                   is_said ? "" : "; " MC_FORGET_AGAIN);
}

static void add_lines(GPtrArray *to, const GPtrArray *lines)
{
    g_autoptr(GHashTable) there = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < to->len; i++)
        g_hash_table_add(there, to->pdata[i]);
    for (guint i = 0; i < lines->len; i++) {
        if (g_hash_table_add(there, lines->pdata[i]))
            g_ptr_array_add(to, g_strdup(lines->pdata[i]));
    }
}

const mc_forgetting *mc_forget_sum_up(GPtrArray *jobs)
{
    mc_forgetting *sum = jobs->pdata[0];
    for (guint i = 1; i < jobs->len; i++) {
        const mc_forgetting *job = jobs->pdata[i];
        sum->removed += job->removed;
        sum->masked += job->masked;
        sum->erased += job->erased;
        add_lines(sum->proposed, job->proposed);
        add_lines(sum->left, job->left);
        add_lines(sum->spared, job->spared);
        add_lines(sum->unreached, job->unreached);
    }
    return sum;
}
