/* Preloaded, this makes each thread keep its first Python lock for a while, as if it had been preempted there.
 * For a thread that Python did not start, that is the lock on the list of thread states. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <semaphore.h>
#include <unistd.h>

static __thread int has_locked;
volatile int threads_stalled;

static int take(const char *function, sem_t *lock) {
    int status = ((int (*)(sem_t *))dlsym(RTLD_NEXT, function))(lock);
    if (status == 0 && !has_locked && gettid() != getpid()) {
        has_locked = 1;
        threads_stalled++;
        usleep(200000);
    }
    return status;
}

int sem_trywait(sem_t *lock) { return take("sem_trywait", lock); }
int sem_wait(sem_t *lock) { return take("sem_wait", lock); }
