/* GLib locks with futexes, which ThreadSanitizer cannot see in a library built without it. Linked
 * into the program, these stand before GLib's functions and tell it what each one orders. */
#include <dlfcn.h>
#include <glib.h>

void acquire(volatile void *address) __asm__("__tsan_acquire");
void release(volatile void *address) __asm__("__tsan_release");

#define REAL(name) ((__typeof__(&(name)))real_##name)

static void *real_g_mutex_lock, *real_g_mutex_unlock, *real_g_once_init_enter,
    *real_g_once_init_leave, *real_g_once_impl, *real_g_async_queue_push, *real_g_async_queue_pop,
    *real_g_async_queue_try_pop, *real_g_async_queue_timeout_pop;

__attribute__((constructor)) static void find_real_functions(void)
{
#define FIND(name) (real_##name = dlsym(RTLD_NEXT, #name))
    FIND(g_mutex_lock);
    FIND(g_mutex_unlock);
    FIND(g_once_init_enter);
    FIND(g_once_init_leave);
    FIND(g_once_impl);
    FIND(g_async_queue_push);
    FIND(g_async_queue_pop);
    FIND(g_async_queue_try_pop);
    FIND(g_async_queue_timeout_pop);
}

void g_mutex_lock(GMutex *mutex)
{
    REAL(g_mutex_lock)(mutex);
    acquire(mutex);
}

void g_mutex_unlock(GMutex *mutex)
{
    release(mutex);
    REAL(g_mutex_unlock)(mutex);
}

gboolean(g_once_init_enter)(volatile void *location)
{
    gboolean first = REAL(g_once_init_enter)(location);
    acquire(location);
    return first;
}

void(g_once_init_leave)(volatile void *location, gsize result)
{
    release(location);
    REAL(g_once_init_leave)(location, result);
}

typedef struct {
    GOnce *once;
    GThreadFunc func;
    gpointer arg;
} first_call;

static gpointer call_and_release(gpointer data)
{
    const first_call *call = data;
    gpointer result = call->func(call->arg);
    release(&call->once->status);
    return result;
}

gpointer g_once_impl(GOnce *once, GThreadFunc func, gpointer arg)
{
    gpointer result = REAL(g_once_impl)(once, call_and_release, &(first_call){once, func, arg});
    acquire(&once->status);
    return result;
}

void g_async_queue_push(GAsyncQueue *queue, gpointer item)
{
    release(queue);
    REAL(g_async_queue_push)(queue, item);
}

static gpointer taken(GAsyncQueue *queue, gpointer item)
{
    if (item)
        acquire(queue);
    return item;
}

gpointer g_async_queue_pop(GAsyncQueue *queue)
{
    return taken(queue, REAL(g_async_queue_pop)(queue));
}

gpointer g_async_queue_try_pop(GAsyncQueue *queue)
{
    return taken(queue, REAL(g_async_queue_try_pop)(queue));
}

gpointer g_async_queue_timeout_pop(GAsyncQueue *queue, guint64 timeout)
{
    return taken(queue, REAL(g_async_queue_timeout_pop)(queue, timeout));
}

/* So that the audit has several workers on any machine. */
guint g_get_num_processors(void)
{
    return 4;
}
