#include "logs/message_words.h"

#include "base/escape.h"
#include "base/format.h"

namespace oomwhy {
namespace {

constexpr Bytes tib = Bytes::gib(1024);
// The largest shared-memory machines have about half of this.
constexpr Bytes more_than_any_machine = tib * 128;
// A negative count of elements of up to 16 bytes, read as unsigned, is above this.
constexpr Bytes overflowed = Bytes(1ULL << 59U);

std::string size_phrase(Bytes size) {
    if (size < Bytes::mib(1)) return format("{} bytes", size.count());
    return size < tib * 10 ? rounded_size(size) : format("{} TiB", (size + tib / 2).count() / tib.count());
}

std::string beside_allocation(std::optional<Bytes> size, std::optional<Bytes> allocation) {
    std::string asked = size ? "it asked for " + size_phrase(*size) : "";
    if (!allocation) return asked;
    if (!size) return format("the job was allocated {}", exact_size(*allocation));
    if (*size > *allocation) return format("{}, more than the {} allocated", asked, exact_size(*allocation));
    return format("{} on top of what it held; the job was allocated {}", asked, exact_size(*allocation));
}

void describe_kill(const LoggedFailure& failure, MessageWords& words) {
    if (!failure.victim.empty()) words.killed = in_quotes(failure.victim);
    if (!failure.size) return;
    words.killed += format("{}holding {}", words.killed.empty() ? "" : ", ", size_phrase(*failure.size));
    if (failure.capacity) words.killed += format("; the limit was {}", size_phrase(*failure.capacity));
}

// No setting and no --mem cures these.
bool describe_absurd_size(Bytes size, MessageWords& words) {
    if (size < more_than_any_machine) return false;
    if (size >= overflowed) {
        words.headline = "a program asked for a negative or overflowed size: this is a bug, not a shortage";
        words.size.clear();
    } else {
        words.headline = "a program asked for more memory than any machine has: this is a bug or a wrong input";
        words.size = "it asked for " + size_phrase(size);
    }
    words.hint = "check the input, and the dimensions or counts that the size comes from; more memory will not cure it";
    return true;
}

void describe_gpu(const LoggedFailure& failure, MessageWords& words) {
    words.size = beside_allocation(failure.size, std::nullopt);
    if (!failure.size || !failure.capacity || *failure.size <= *failure.capacity) return;
    words.headline = format("one request was {}larger than the GPU's whole memory",
                            *failure.size > *failure.capacity * 2 ? "far " : "");
    words.size += format("; the GPU has {}", size_phrase(*failure.capacity));
    words.hint = "check the tensor's shape, or work on it in pieces: freeing memory on this GPU cannot make it fit";
}

// A job's memory cgroup kills, and refuses nothing, so a refusal comes from the node or from a ulimit.
void describe_refusal(const LoggedFailure& failure, const LogContext& context, MessageWords& words) {
    if (failure.size && context.largest_node && *failure.size > *context.largest_node) {
        words.why = format("that is larger than any node that the job could use, of which the largest has {}",
                           exact_size(*context.largest_node));
    } else if (failure.kind.meaning == Meaning::certain && failure.kind.setting.empty()) {
        words.why = "the node had no room for it, as under strict overcommit, or ulimit -v or -d refused it; a larger "
                    "--mem or node may cure it";
    }
}

} // namespace

MessageWords words_for(const LoggedFailure& failure, const LogContext& context) {
    const MessageKind& kind = failure.kind;
    MessageWords words = {std::string(kind.what), {}, {}, {}, std::string(kind.cure)};
    if (failure.figure && !kind.cure_with_figure.empty()) {
        words.hint = kind.cure_with_figure;
        words.hint.replace(words.hint.find("{}"), 2, std::to_string(*failure.figure));
    }
    if (kind.code == Code::oom_killed || kind.code == Code::sigkill) {
        describe_kill(failure, words);
        return words;
    }
    words.size = beside_allocation(failure.size, context.allocation);
    if (failure.size && describe_absurd_size(*failure.size, words)) return words;
    if (kind.code == Code::gpu_memory) describe_gpu(failure, words);
    if (kind.code == Code::alloc_failed) describe_refusal(failure, context, words);
    if (kind.code == Code::app_limit && !kind.setting.empty()) {
        words.headline = format("{} stopped at its own memory setting, {}", failure.runtime, kind.setting);
        words.why =
            "where that is set, a larger --mem alone does not change it; the job's --mem must hold the new value";
    }
    if (kind.meaning == Meaning::inferred) words.headline.insert(0, "probably: ");
    return words;
}

} // namespace oomwhy
