/*
 * liboomwhy: lets a process in a Slurm job learn its memory limit, and say what it is doing.
 *
 * Every call is thread-safe, prints nothing, and returns OOMWHY_OK or one of the other codes below.
 * Only oomwhy_mark needs the oomwhy plugin. Link with `pkg-config --cflags --libs oomwhy`.
 */
#ifndef OOMWHY_OOMWHY_H
#define OOMWHY_OOMWHY_H

/* NOLINTBEGIN: this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add codes. Treat one that you do not know as a failure. */
enum oomwhy_status {
    OOMWHY_OK = 0,
    OOMWHY_NOT_IN_JOB = 1,  /* The caller is not part of a Slurm job's step. */
    OOMWHY_NO_LIMIT = 2,    /* It is, but no memory limit is set, or none is visible in its cgroup namespace. */
    OOMWHY_UNREADABLE = 3,  /* A file under /proc or the cgroup mount could not be read. errno says why. */
    OOMWHY_NO_PLUGIN = 4,   /* Nothing takes marks: the plugin is off, or the task has closed its descriptor. */
    OOMWHY_BAD_ARGUMENT = 5 /* A null pointer, or a struct that is too small. */
};

/* Whose limit is the tightest. Of two equal limits, the outer one counts. */
enum oomwhy_owner {
    OOMWHY_OWNER_JOB = 1,
    OOMWHY_OWNER_STEP = 2,
    OOMWHY_OWNER_NESTED = 3, /* A cgroup inside the step, such as a container's. */
    OOMWHY_OWNER_PARENT = 4, /* A cgroup above the job. */
    OOMWHY_OWNER_UNKNOWN = 5 /* In a cgroup namespace, which hides the names. */
};

/* A figure that this kernel does not keep. */
#define OOMWHY_UNKNOWN UINT64_MAX

/* Sizes are in bytes, for this node. Later releases only add members at the end. */
struct oomwhy_memory_info {
    uint64_t limit;     /* The tightest limit over the caller. Where it is throttled before it is killed, that point. */
    uint64_t used;      /* By all that shares this limit, file cache included. */
    uint64_t available; /* What can still be allocated under every limit. File cache counts as available. */
    uint64_t peak;      /* The most that `used` has been, or OOMWHY_UNKNOWN. */
    uint32_t owner;     /* An oomwhy_owner. */
    uint32_t reserved;
};

/*
 * Reads the caller's memory figures afresh. Pass `sizeof *info` as `size`, so that the struct can grow:
 * members that this release does not know are set to zero. On failure `info` is left as it was.
 */
int oomwhy_memory(struct oomwhy_memory_info* info, size_t size);

/*
 * Sets `*count` to the number of processes of the caller's step, on this node, that the kernel has killed for lack
 * of memory. A launcher can compare it before and after losing a worker. The count rises before the victim dies.
 */
int oomwhy_kills(uint64_t* count);

/* The bytes of a mark that are kept. */
#define OOMWHY_MARK_MAX 120

/*
 * Records what the caller's task is doing. If one of its processes is then killed for lack of memory, the report
 * shows the last mark. Longer text is cut; an empty one clears the mark. Once a call has succeeded, later ones make
 * no system call.
 */
int oomwhy_mark(const char* text);

/* A sentence for a code, in static storage. Never null. */
const char* oomwhy_strerror(int status);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
