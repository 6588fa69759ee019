// The ceiling that follows from a site's settings. That Slurm agrees is in test/cluster.
#include "calls/site_limits.h"
#include "policy/next_request.h"
#include "support.h"

using namespace oomwhy;
using namespace oomwhy::test;

namespace {

// A job of one CPU and 100M, on a node of 8 CPUs and 1000M.
struct SiteCase {
    SiteCase() {
        job.nodes = {"n1"};
        job.cpu_count = job.task_count = 1;
        job.alloc_tres = "cpu=1,mem=100M,node=1,gres/gpu=1";
        job.time_limit = std::chrono::minutes(10);
        site.nodes = {{"n1", "", "", 8, mib(1000)}};
        site.has_all_nodes = true;
        site.accounting.associations.resize(3);
        site.accounting.job_qos.emplace();
    }
    Bytes ceiling() {
        job.site_limits = find_site_limits(job, site, "n1");
        return find_ceiling(*job.request, mib(100), job).value().size;
    }
    auto& of_association(std::size_t level) { return site.accounting.associations[level].most; }
    auto& of_qos() { return site.accounting.job_qos->limits.most; }

    JobInfo job = *allocation_of(100).controller;
    SiteInfo site;
};
using Limits = AccountingLimits;

} // namespace

TEST_CASE("only nodes that the job can use raise its ceiling") {
    SiteCase one;
    one.site.nodes.push_back({"big", "", "", 32, mib(2000)});
    CHECK(one.ceiling() == mib(2000));
    SECTION("one that is reserved") {
        one.site.nodes.back().takes_jobs = false;
        CHECK(one.ceiling() == mib(1000));
    }
    SECTION("one that would give an exclusive job its memory for more CPUs") {
        one.job.is_exclusive = true;
        one.job.cpu_count = 8;
        one.job.memory = mib(400);
        one.job.request = MemoryRequest{MemoryRequest::Per::cpu, mib(50)};
        CHECK(one.ceiling() == mib(125));
    }
}

TEST_CASE("a size is sure to start only on the job's one node, with no limits in accounting") {
    SiteCase one;
    one.site.nodes.push_back({"big", "", "", 8, mib(2000)});
    const auto sure_size = [&] { return find_site_limits(one.job, one.site, "n1")->sure_to_start; };
    CHECK(sure_size() == Bytes());
    one.site.accounting = {};
    CHECK(sure_size() == mib(1000));
    one.job.node_count = 2;
    CHECK(sure_size() == Bytes());
}

TEST_CASE("past MaxMemPerCPU a job takes more CPUs, until those run out") {
    SiteCase one;
    one.site.partition.max_mem = {RequestLimit::Source::max_mem_per_cpu, RequestLimit::Per::cpu, mib(100)};
    CHECK(one.ceiling() == mib(800));
    one.site.partition.max_cpus_per_node = 6;
    CHECK(one.ceiling() == mib(600));
    one.of_qos()[Limits::for_job][Limits::cpus] = 3;
    CHECK(one.ceiling() == mib(300));
}

TEST_CASE("limits in accounting hold in Slurm's own order") {
    SiteCase one;
    one.of_association(2)[Limits::for_job][Limits::memory] = 150; // Only the job's own association has these.
    one.of_association(2)[Limits::for_group][Limits::memory] = 300;
    CHECK(one.ceiling() == mib(300));
    one.site.accounting.job_qos->limit_factor = 0.5;
    CHECK(one.ceiling() == mib(150));
    one.of_qos()[Limits::for_group][Limits::memory] = 700;
    CHECK(one.ceiling() == mib(700));
    one.site.accounting.partition_qos.emplace().limits.most[Limits::for_group][Limits::memory] = 400;
    CHECK(one.ceiling() == mib(400));
    one.site.accounting.job_qos->overrides_partition = true;
    CHECK(one.ceiling() == mib(700));
}

TEST_CASE("billing and minutes limit memory too") {
    SiteCase one;
    one.of_qos()[Limits::for_job][Limits::billing] = 7;
    CHECK(one.ceiling() == mib(1000));
    one.site.partition.billing_weights = "CPU=1.0,Mem=16G,GRES/gpu=2";
    CHECK(one.ceiling() == mib(319));
    one.site.accounting.bills_largest_resource = true;
    CHECK(one.ceiling() == mib(511));
    one.of_qos()[Limits::job_minutes][Limits::memory] = 2500;
    CHECK(one.ceiling() == mib(250));
}

TEST_CASE("a job with several partitions has the ceiling of the best") {
    const JobInfo job = *allocation_of(100).controller;
    const auto allowing = [](std::uint64_t most) {
        return SiteLimits{{{RequestLimit::Source::max_mem_per_node, RequestLimit::Per::node, mib(most)}}};
    };
    const SiteLimits widest = widest_limits(job, mib(100), allowing(150), {allowing(900), allowing(300)});
    CHECK(widest.limits.at(0).size == mib(900));
}
