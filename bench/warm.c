/* Keeps a pool of free memory quick to touch, from when it prints a line until its parent ends.
 * usage: warm MEGABYTES
 *
 * A virtual machine gives its free blocks of 2 MiB back to the host, and then takes five times as long to fault in
 * their pages. This touches the pool, and keeps a few pages of each block. The rest is free, but in pieces too small to
 * be given back, and the kernel hands out the smallest pieces first. */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define BYTES_FOR_EACH_KEPT_PAGE (512u << 10)

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: warm MEGABYTES");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    size_t size = strtoul(argv[1], NULL, 10) << 20, page = (size_t)sysconf(_SC_PAGESIZE);
    char *pool = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pool == MAP_FAILED)
        err(2, "mmap");
    madvise(pool, size, MADV_NOHUGEPAGE);
    if (madvise(pool, size, MADV_POPULATE_WRITE) != 0)
        err(2, "madvise");
    for (size_t at = 0; at < size; at += BYTES_FOR_EACH_KEPT_PAGE)
        madvise(pool + at + page, BYTES_FOR_EACH_KEPT_PAGE - page, MADV_DONTNEED);
    puts("ready");
    fflush(stdout);
    pause();
    return 0;
}
