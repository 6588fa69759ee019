// In the place of oomwhy-call, for watcher_tests: the controller has a running job of 100 MiB, and does all it is
// asked.
#include "base/channel.h"
#include "calls/calls.h"

int main() {
    using namespace oomwhy;
    JobInfo job = {Bytes::mib(100), 1, MemoryRequest{MemoryRequest::Per::node, Bytes::mib(100)}, "", 0};
    job.cpu_count = 1;
    Channel watcher((Descriptor(Channel::inherited_descriptor)));
    while (const auto call = watcher.receive<Call>(Time(-1))) {
        Answer answer = job;
        if (std::holds_alternative<UpdateComment>(*call)) answer = CommentUpdated{job};
        if (std::holds_alternative<Requeue>(*call)) answer = Requeued();
        if (std::holds_alternative<LoadLimits>(*call))
            answer = SiteLimits{
                {{RequestLimit::Source::qos, RequestLimit::Per::job, Bytes::gib(1)}}, true, 0, Bytes::gib(1)};
        watcher.send(answer);
    }
}
