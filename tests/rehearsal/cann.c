/* What the probes need of CANN beyond the recording runtime: a profiler, and HCCL between processes. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime.h"

int halReady(void);

/* devlib's stand-in for the driver answers 0, and the host's driver 1. */
int aclInit(void) { return halReady() ? SUCCESS : 507033; }

/* CANN leaves its raw data in a folder, which msprof later exports. */
static char profile[4096];

int aclprofInit(const char *path, size_t length) {
    snprintf(profile, sizeof profile, "%.*s/PROF_000001_20260101000000000_A", (int)length, path);
    return SUCCESS;
}

void *aclprofCreateConfig(void) { return profile; }
int aclprofStart(void) { return mkdir(profile, 0750); }

/* The ranks meet in shared memory, which the first names. */
enum { RANKS = 8, ROOM = 1 << 20, FLOAT32 = 4, INT32 = 2, NOT_SUPPORTED = 5 };
struct root { char name[4108]; };
static struct { pthread_barrier_t barrier; volatile int ready; char data[RANKS][ROOM]; } *shared;
static uint32_t rank, ranks;

int HcclGetRootInfo(struct root *root) {
    snprintf(root->name, sizeof root->name, "/dev/shm/hccl-%d", getpid());
    return SUCCESS;
}

int HcclCommInitRootInfo(uint32_t count, struct root *root, uint32_t own, void **group) {
    int file = open(root->name, O_CREAT | O_RDWR, 0600);
    if (file < 0 || ftruncate(file, sizeof *shared)) return NOT_SUPPORTED;
    *group = shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    rank = own, ranks = count;
    if (!rank) {
        pthread_barrierattr_t attributes;
        pthread_barrierattr_init(&attributes);
        pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
        pthread_barrier_init(&shared->barrier, &attributes, count);
        shared->ready = 1;
    }
    while (!shared->ready) usleep(1000);
    return SUCCESS;
}

int HcclCommInitRootInfoConfig(uint32_t count, struct root *root, uint32_t own, void *config,
                               void **group) {
    return HcclCommInitRootInfo(count, root, own, group);
}

static size_t size_of(uint64_t count, int type) { return count * (size_t[]){1, 2, 4, 2, 4, 8, 8, 1}[type]; }

/* Wait until the last exchange has been read, and then until every rank has written. */
static void exchange(const void *own, size_t size) {
    pthread_barrier_wait(&shared->barrier);
    memcpy(shared->data[rank], own, size);
    pthread_barrier_wait(&shared->barrier);
}

int HcclAllReduce(void *own, void *sum, uint64_t count, int type) {
    if (type != FLOAT32 && type != INT32) return NOT_SUPPORTED;
    exchange(own, size_of(count, type));
    memset(sum, 0, size_of(count, type));
    for (uint32_t other = 0; other < ranks; other++)
        for (uint64_t i = 0; i < count; i++)
            if (type == FLOAT32) ((float *)sum)[i] += ((float *)shared->data[other])[i];
            else ((int32_t *)sum)[i] += ((int32_t *)shared->data[other])[i];
    return SUCCESS;
}

int HcclAllGather(void *own, char *all, uint64_t count, int type) {
    size_t size = size_of(count, type);
    exchange(own, size);
    for (uint32_t other = 0; other < ranks; other++) memcpy(all + other * size, shared->data[other], size);
    return SUCCESS;
}

int HcclBroadcast(void *buffer, uint64_t count, int type, uint32_t from) {
    exchange(buffer, size_of(count, type));
    memcpy(buffer, shared->data[from], size_of(count, type));
    return SUCCESS;
}

int HcclGetCommAsyncError(void *group, int *error) { *error = SUCCESS; return SUCCESS; }
