// Data engines and workflow tools that keep to a memory setting of their own.
#include "logs/catalogue/parts.h"

// clang-format off
namespace oomwhy::kinds {
namespace {

constexpr MessageKind duckdb = own_limit("memory_limit",
    "SET memory_limit to about 75% of the job's memory, or SET fewer threads, or a temp_directory to spill to");
constexpr MessageKind dask = own_limit("memory_limit",
    "raise each worker's memory_limit (--memory-limit), or use fewer workers or threads, or smaller chunks");
constexpr MessageKind ray_store = own_limit("object_store_memory",
    "raise object_store_memory in ray.init(), or hold fewer objects at once");
constexpr MessageKind spark_task = own_limit("spark.executor.memory",
    "raise spark.executor.memory (in local mode, spark.driver.memory), or use more partitions");
constexpr MessageKind spark_result = own_limit("spark.driver.maxResultSize",
    "raise spark.driver.maxResultSize and spark.driver.memory, or write the result instead of collecting it");
constexpr MessageKind spark_broadcast = own_limit("spark.driver.memory",
    "raise spark.driver.memory, or set spark.sql.autoBroadcastJoinThreshold to -1");
constexpr MessageKind spark_driver = own_limit("spark.driver.memory", "raise spark.driver.memory, or --driver-memory");
constexpr MessageKind clickhouse = own_limit("max_memory_usage",
    "raise max_memory_usage (for \"total\", max_server_memory_usage), or set max_bytes_before_external_group_by");
constexpr MessageKind trino = own_limit("query.max-memory",
    "raise query.max-memory or query.max-memory-per-node, whichever the line names, or turn spilling on");
constexpr MessageKind tidb_query = own_limit("tidb_mem_quota_query",
    "raise tidb_mem_quota_query, in bytes, or narrow the query");
constexpr MessageKind tidb_server = own_limit("tidb_server_memory_limit",
    "raise tidb_server_memory_limit, or run fewer queries at once");
constexpr MessageKind exec_limit = own_limit("exec_mem_limit", "raise the session's exec_mem_limit, in bytes");
constexpr MessageKind doris_group = own_limit("memory_limit",
    "raise the workload group's memory_limit, or run fewer queries in it at once");
constexpr MessageKind starrocks_query = own_limit("query_mem_limit",
    "raise the session's query_mem_limit, in bytes, or set enable_spill");
constexpr MessageKind backend = own_limit("mem_limit",
    "raise mem_limit in be.conf, or give the backend more memory, or run fewer queries at once");
constexpr MessageKind datafusion = own_limit("memory_limit",
    "raise datafusion.runtime.memory_limit, or use fewer partitions");
constexpr MessageKind spark_off_heap = own_limit("spark.memory.offHeap.size", "raise spark.memory.offHeap.size");
constexpr MessageKind impala = own_limit("MEM_LIMIT", "raise the query's MEM_LIMIT, or the pool's or the daemon's");
constexpr MessageKind impala_pool = own_limit("MEM_LIMIT",
    "lower the query's MEM_LIMIT, which is for each node, or give the pool or the daemon more memory");
constexpr MessageKind cockroach = own_limit("--max-sql-memory", "raise --max-sql-memory");
constexpr MessageKind flink = own_limit("taskmanager.memory.network.max",
    "raise taskmanager.memory.network.max and its fraction, or lower the parallelism");
constexpr MessageKind postgres = own_limit("maintenance_work_mem", "raise maintenance_work_mem");
constexpr MessageKind postgres_locks = own_limit("max_locks_per_transaction", "raise max_locks_per_transaction");
constexpr MessageKind greenplum = own_limit("gp_vmem_protect_limit",
    "raise gp_vmem_protect_limit, or run fewer queries at once");
constexpr MessageKind redis = own_limit("maxmemory", "raise maxmemory, or set a maxmemory-policy that evicts keys");
constexpr MessageKind mongodb = own_limit("allowDiskUse", "set allowDiskUse, or add an index for the sort");
constexpr MessageKind mongodb_find = own_limit("internalQueryExecMaxBlockingSortBytes",
    "add an index for the sort, or give the query a smaller limit, or raise that parameter, in bytes");
constexpr MessageKind mysql = own_limit("sort_buffer_size", "raise sort_buffer_size");
constexpr MessageKind elastic = own_limit("indices.breaker",
    "raise the heap with -Xmx: the limits of indices.breaker are shares of it");
constexpr MessageKind neo4j = own_limit("dbms.memory.transaction.total.max",
    "raise it and the heap, or commit in batches");
constexpr MessageKind magick = own_limit("policy.xml", "raise the memory and disk resources in policy.xml");
constexpr MessageKind nextflow = own_limit("memory",
    "lower the process's memory or cap it with resourceLimits, or give the job that runs Nextflow a larger --mem");
constexpr MessageKind snakemake = own_limit("--resources", "raise mem_mb in --resources, or lower the rule's");
constexpr MessageKind toil = own_limit("--maxMemory", "raise --maxMemory, or lower the job's request");

} // namespace
} // namespace oomwhy::kinds

const oomwhy::Wordings oomwhy::data_engine_wordings = {
    {kinds::harmless, "DuckDB", ".*failed to offload data block.*"}, // Its limit on temporary files, which are on disk.
    {kinds::duckdb, "DuckDB", R"(.*(failed to|could not) (pin|allocate) (block|data) of (size )?{size}.*used\).*)"},
    {kinds::duckdb, "DuckDB", R"(.*Out of Memory Error: (could not allocate block|Failed to change memory limit).*)"},
    {kinds::dask, "Dask", R"(!.*Worker .*exceeded \d+% memory budget.*)"},
    {kinds::dask, "Dask", ".*worth of input dependencies, but worker .*has memory_limit set to.*"},
    {kinds::ray_store, "Ray", ".*ObjectStoreFullError: .*"},
    {kinds::spark_task, "Spark", R"(!.*OutOfMemoryError: (\[\w+\] )?Unable to acquire {size} of memory.*)"},
    {kinds::spark_task, "Spark", "!.*SparkOutOfMemoryError: .*"},
    {kinds::spark_result, "Spark", R"(!.*(is bigger than|exceeds limit of) spark\.driver\.maxResultSize.*)"},
    {kinds::spark_broadcast, "Spark", "!.*Not enough memory to build and broadcast the table.*"},
    {kinds::spark_driver, "Spark", R"(.*System memory \d+ must be at least.*)"},
    {kinds::spark_off_heap, "Spark", "!.*Not enough spark off-heap execution memory.*"},
    {kinds::harmless, "Spark", ".*Not enough space to cache .*"},
    {kinds::clickhouse, "ClickHouse", R"(.*Memory limit (\([\w\s]+\) )?exceeded: would use.*)"},
    {kinds::trino, "Trino", R"(.*Query exceeded (per-node|distributed|local) (user |total )?memory limit.*)"},
    {kinds::tidb_query, "TiDB", ".*(?-i)Out Of Memory Quota!.*"},
    {kinds::tidb_query, "TiDB", ".*cancelled due to exceeding the allowed memory limit for a single SQL query.*"},
    {kinds::tidb_server, "TiDB", ".*cancelled due to exceeding the allowed memory limit for the tidb-server.*"},
    {kinds::exec_limit, "Doris", R"(!.*Memory exceed limit\. fragment=.*)"},
    {kinds::doris_group, "Doris", R"(!.*\[CANCELLED\].*wg overcommit mem, wg id:.*)"},
    {kinds::backend, "Doris", R"(!.*Allocator sys memory check failed: Cannot alloc:\d+.*)"},
    {kinds::exec_limit, "StarRocks", R"(!.*Memory exceed limit\. .*limit of single query.*exec_mem_limit.*)"},
    {kinds::starrocks_query, "StarRocks", R"(!.*Memory of Query[\da-f-]+ exceed limit\..*)"},
    {kinds::backend, "StarRocks", R"(!.*Memory of process exceed limit\..*)"},
    {kinds::impala, "Impala", "!.*Memory limit exceeded: (Error occurred on backend|Failed to allocate).*"},
    {kinds::impala, "Impala", "!.*Rejected query from pool .*reservation is greater than memory available to.*"},
    {kinds::impala_pool, "Impala", "!.*Rejected query from pool .*request memory needed.*"},
    {kinds::cockroach, "CockroachDB", R"(.*memory budget exceeded: \d+ bytes requested.*)"},
    {kinds::flink, "Flink", ".*Insufficient number of network buffers.*"},
    {kinds::postgres, "PostgreSQL", R"(.*memory required is \d+ MB, maintenance_work_mem is.*)"},
    {kinds::postgres_locks, "PostgreSQL", R"(HINT: You might need to increase \W?max_locks_per_transaction.*)",
     "out of shared memory"},
    {kinds::greenplum, "Greenplum",
     R"(.*(VM Protect failed to allocate \d+ bytes,|Canceling query because of high VMEM usage\. Used).*)"},
    {kinds::datafusion, "DataFusion",
     ".*Resources exhausted: (Failed to allocate additional|Additional allocation failed).*"},
    {kinds::redis, "Redis", ".*OOM command not allowed when used memory.*"},
    {kinds::mongodb, "MongoDB", R"(.*(Sort exceeded memory limit of|Exceeded memory limit for \$group).*)"},
    {kinds::mongodb_find, "MongoDB", ".*Sort operation used more than the maximum.*"},
    {kinds::mysql, "MySQL", ".*Out of sort memory, consider increasing.*"},
    {kinds::elastic, "Elasticsearch", R"(.*\] Data too large, data for \[.*)"},
    {kinds::neo4j, "Neo4j", R"(.*dbms\.memory\.transaction\.total\.max threshold reached.*)"},
    {kinds::magick, "ImageMagick", ".*: cache resources exhausted .*"},
    {kinds::nextflow, "Nextflow", "Process requirement exceeds? available memory -- req: {size}.*"},
    {kinds::snakemake, "Snakemake", R"(.*Job needs mem_mb=\d+ but only mem_mb=\d+ are available.*)"},
    {kinds::toil, "Toil", R"(.*is requesting \d+ bytes of memory, more than the maximum.*)"},
};
// clang-format on
