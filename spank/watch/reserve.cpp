#include "watch/reserve.h"

#include <sys/mman.h>

#include <cstring>
#include <vector>

namespace oomwhy {
namespace {

constexpr std::size_t half_size = Reserve::size.count() / 2;

void release(std::atomic<void*>& half) {
    if (void* memory = half.exchange(nullptr)) ::munmap(memory, half_size);
}

} // namespace

void Reserve::acquire() {
    for (std::atomic<void*>& half : halves_) {
        if (spent_) break;
        // Locked, since pages in swap would free nothing.
        void* memory = ::mmap(nullptr, half_size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE | MAP_LOCKED, -1, 0);
        if (memory == MAP_FAILED) break;
        ::madvise(memory, half_size, MADV_DONTFORK);
        half = memory;
    }
    if (spent_) release_all();
}

void Reserve::release_half() {
    release(halves_[0]);
}

void Reserve::release_all() {
    spent_ = true;
    for (std::atomic<void*>& half : halves_) release(half);
}

void touch_working_memory() {
    // explicit_bzero is not optimised away. Together they stay below the size at which malloc gives memory back.
    std::array<char, 48U << 10U> stack;
    ::explicit_bzero(stack.data(), stack.size());
    std::vector<char> heap(64U << 10U);
    ::explicit_bzero(heap.data(), heap.size());
}

} // namespace oomwhy
