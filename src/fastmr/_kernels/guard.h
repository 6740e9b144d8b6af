/* Survive a mapped file that shrinks.
 *
 * Reading past the file's new end raises SIGBUS. The handler lays zeros over a guarded mapping
 * and flags it; its owner looks at the flag and throws the results away. Other faults go to the
 * handler that was there before. Guards are taken and given back under the GIL. */
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

enum { GUARD_COUNT = 4096 };

typedef struct {
    _Atomic uintptr_t start, size;
    _Atomic int faulted;
} Guard;

static Guard guards[GUARD_COUNT];
static struct sigaction earlier_action;

static void on_bus_error(int number, siginfo_t *info, void *context) {
    for (Guard *guard = guards; guard < guards + GUARD_COUNT; guard++) {
        /* Another thread may be giving this guard a new mapping, so its size is read twice. */
        uintptr_t size = guard->size, start = guard->start;
        if ((uintptr_t)info->si_addr - start >= size || guard->size != size) continue;
        guard->faulted = 1;
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
        if (mmap((void *)start, size, PROT_READ, flags, -1, 0) != MAP_FAILED) return;
    }
    struct sigaction earlier = earlier_action;
    earlier_action = (struct sigaction){.sa_handler = SIG_DFL}; /* It may hand back to us. */
    sigaction(number, &earlier, NULL);
    raise(number);
}

/* Installs the handler each time, since faulthandler may have replaced it. NULL if none is free. */
static Guard *take_guard(void *start, size_t size) {
    struct sigaction ours = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO}, found;
    sigaction(SIGBUS, &ours, &found);
    if (found.sa_sigaction != on_bus_error) earlier_action = found;
    for (Guard *guard = guards; guard < guards + GUARD_COUNT; guard++) {
        if (guard->size) continue;
        guard->faulted = 0;
        guard->start = (uintptr_t)start;
        guard->size = size;
        return guard;
    }
    return NULL;
}
