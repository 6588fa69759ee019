"""A pool that fails at once when a worker is killed for lack of memory. A plain Pool.map would wait for ever."""
import ctypes
import multiprocessing
import sys

library = ctypes.CDLL("liboomwhy.so.1")
library.oomwhy_strerror.restype = ctypes.c_char_p


def kills() -> int:
    count = ctypes.c_uint64()
    status = library.oomwhy_kills(ctypes.byref(count))
    if status != 0:
        raise RuntimeError(library.oomwhy_strerror(status).decode())
    return count.value


def work(mib: int) -> int:
    library.oomwhy_mark(f"a block of {mib} MiB".encode())
    return len(b"x" * (mib << 20))


if __name__ == "__main__":
    before = kills()
    with multiprocessing.Pool(2) as pool:
        result = pool.map_async(work, map(int, sys.argv[1:]))
        while not result.ready():
            result.wait(0.5)
            if kills() > before:
                sys.exit("a worker ran out of memory")
        print(sum(result.get()))
