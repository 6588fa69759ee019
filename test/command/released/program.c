/* Built against the first release's header, which lies beside it and never changes. */
#include <oomwhy/oomwhy.h>

#include <stdio.h>
#include <string.h>

int main(int count, char** words) {
    struct oomwhy_memory_info info;
    uint64_t kills = 7;
    memset(&info, 7, sizeof info);
    printf("memory %d\n", oomwhy_memory(&info, sizeof info));
    printf("kills %d\n", oomwhy_kills(&kills));
    printf("untouched %d\n", kills == 7 && info.owner == 0x07070707);
    printf("bad %d %d %d\n", oomwhy_memory(&info, sizeof info - 1), oomwhy_kills(NULL), oomwhy_mark(NULL));
    printf("mark %d\n", oomwhy_mark(count > 1 ? words[1] : ""));
    for (int status = OOMWHY_OK; status <= OOMWHY_BAD_ARGUMENT; ++status) puts(oomwhy_strerror(status));
    return 0;
}
