#include "archive/ledger/digest.h"

#include <sys/wait.h>
#include <unistd.h>

static void test_a_child_gets_other_salts(void)
{
    int ends[2], status;
    mc_salt_new();
    g_assert_cmpint(pipe(ends), ==, 0);
    pid_t child = fork();
    mc_salt own = mc_salt_new(), childs;
    if (child == 0)
        _exit(write(ends[1], &own, sizeof own) != sizeof own);
    g_assert_cmpint(read(ends[0], &childs, sizeof childs), ==, sizeof childs);
    g_assert_cmpint(waitpid(child, &status, 0), ==, child);
    g_assert_cmpuint(strlen(childs.text), ==, MC_SALT_SIZE);
    g_assert_cmpstr(own.text, !=, childs.text);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/salt/a-child-gets-other-salts", test_a_child_gets_other_salts);
    return g_test_run();
}
