// hog MIB [SECONDS [NAME]]: touches that much memory and holds it, under another process name if one is given.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) {
    if (argc < 2) {
        std::fputs("usage: hog MIB [SECONDS [NAME]]\n", stderr);
        return 2;
    }
    if (argc > 3) prctl(PR_SET_NAME, argv[3]);
    const std::size_t size = std::strtoul(argv[1], nullptr, 10) << 20U;
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
        std::perror("hog");
        return 1;
    }
    // Huge pages fill most of a node in seconds. The last of it goes in small pages, as with most programs.
    constexpr std::size_t in_huge_pages = 1400U << 20U;
    if (size > in_huge_pages) madvise(memory, in_huge_pages, MADV_HUGEPAGE);
    for (std::size_t offset = 0; offset < size; offset += 4096) static_cast<volatile char*>(memory)[offset] = 1;
    if (argc > 2) sleep(static_cast<unsigned>(std::strtoul(argv[2], nullptr, 10)));
}
