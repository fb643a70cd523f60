#include "txnlib/system/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

bool process_reserve_standard_descriptors(void)
{
    for (int standard = 0; standard <= STDERR_FILENO; standard++)
        if (fcntl(standard, F_GETFD) < 0 &&
            open("/dev/null", standard == STDOUT_FILENO ? O_RDONLY : O_WRONLY) < 0)
            return false;
    return true;
}

void process_close(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

bool process_arm_lifeline(int reading_end)
{
    return fcntl(reading_end, F_SETOWN, -getpid()) == 0 &&
           fcntl(reading_end, F_SETSIG, SIGKILL) == 0 && fcntl(reading_end, F_SETFL, O_ASYNC) == 0;
}

bool process_restore_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    return sigprocmask(SIG_SETMASK, &none, NULL) == 0;
}

void process_end_as(int status)
{
    if (WIFSIGNALED(status)) {
        prctl(PR_SET_DUMPABLE, 0);
        process_restore_signals();
        raise(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}

struct process_fate process_fate(int status)
{
    struct process_fate fate;
    if (WIFSIGNALED(status)) {
        const char *name = sigabbrev_np(WTERMSIG(status));
        snprintf(fate.text, sizeof fate.text, "was killed by SIG%s (signal %d)", name ? name : "RT",
                 WTERMSIG(status));
    } else {
        snprintf(fate.text, sizeof fate.text, "exited with status %d", WEXITSTATUS(status));
    }
    return fate;
}
