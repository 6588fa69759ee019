// churn MIB FILE: holds that much memory and keeps touching the file's pages, as a compiler does its own code.
// Unlike a compiler it never grows, so near a limit it thrashes and is not killed.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <vector>

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const std::vector<char> held(std::strtoul(argv[1], nullptr, 10) << 20U, 1);
    const int file = open(argv[2], O_RDONLY);
    const auto size = static_cast<std::size_t>(lseek(file, 0, SEEK_END));
    void* pages = mmap(nullptr, size, PROT_READ, MAP_SHARED, file, 0);
    if (pages == MAP_FAILED) return 1;
    for (srandom(static_cast<unsigned>(getpid()));;) {
        const auto offset = static_cast<std::size_t>(random());
        if (static_cast<volatile char*>(pages)[offset % size] == held[offset % held.size()]) return 0;
    }
}
