// Runtimes with a heap or another limit of their own, and Java's and Node's other failures.
#include "logs/catalogue/parts.h"

// clang-format off
namespace oomwhy::kinds {
namespace {

constexpr MessageKind runtime_limit(std::string_view what, std::string_view cure) {
    return {Code::runtime_heap, what, cure};
}
constexpr MessageKind java_heap = {Code::java_heap, "Java's heap was full",
    "raise -Xmx, and --mem with it if need be: java -Xmx$(oomwhy limit --percent 75 --unit M)m"};
constexpr MessageKind qualimap = {Code::java_heap, "Qualimap ran out of Java's memory",
    "raise it, and --mem with it if need be: --java-mem-size=$(oomwhy limit --percent 75 --unit M)M",
    "--java-mem-size"};
constexpr MessageKind java_metaspace = runtime_limit("Java's space for classes was full",
    "raise or remove -XX:MaxMetaspaceSize or -XX:CompressedClassSpaceSize; -Xmx does not govern it");
constexpr MessageKind java_permanent = runtime_limit("Java's permanent generation was full",
    "raise -XX:MaxPermSize; -Xmx does not govern it");
constexpr MessageKind java_direct = runtime_limit("Java reached its limit on direct buffers",
    "raise -XX:MaxDirectMemorySize, and leave room for it beside -Xmx within --mem");
constexpr MessageKind java_array = runtime_limit("an array was longer than Java allows",
    "split the data: no -Xmx or --mem allows an array of more than about 2^31 elements");
constexpr MessageKind java_other = runtime_limit("Java reached a limit on memory",
    "the rest of the line may name the limit; if it is the heap, raise -Xmx");
constexpr MessageKind java_threads = {Code::thread_limit, "a thread or a process could not start",
    "use smaller pools (-XX:ActiveProcessorCount), or raise ulimit -u or ulimit -v; a larger -Xmx will not cure this"};
constexpr MessageKind alloc_java = refused(
    "lower -Xmx and -Xms, or lift ulimit -v: the JVM reserves gigabytes beyond its heap");
constexpr MessageKind node_heap = runtime_limit("Node's heap was full",
    "raise it, and --mem with it if need be: NODE_OPTIONS=--max-old-space-size=$(oomwhy limit --percent 75 --unit M)");
constexpr MessageKind alloc_node = refused(
    "use smaller buffers or streams, or lift ulimit -v; --max-old-space-size does not govern this");
constexpr MessageKind r_vectors = runtime_limit("R reached its own limit on vectors",
    "raise or unset R_MAX_VSIZE (see ~/.Renviron), or call mem.maxVSize(Inf)");
constexpr MessageKind r_cells = runtime_limit("R could get no more cons cells",
    "raise or unset R_MAX_NSIZE, or call mem.maxNSize(Inf); if neither is set, look at ulimit -v");
constexpr MessageKind r_protection = runtime_limit("R's stack of protected pointers was full",
    "start R with --max-ppsize=500000, and look for deep recursion or a huge formula; --mem does not govern it");
constexpr MessageKind matlab_array = runtime_limit("an array was over MATLAB's limit on array size",
    "use a sparse, single or tall array; the limit is a share of the node's RAM, under Preferences > Workspace");
constexpr MessageKind php_heap = runtime_limit("PHP reached its memory_limit",
    "raise it, and --mem with it if need be: php -d memory_limit=$(oomwhy limit --percent 90 --unit M)M");
constexpr MessageKind ghc_heap = runtime_limit("a Haskell program's heap was full",
    "raise it, and --mem with it if need be: +RTS -M$(oomwhy limit --percent 80 --unit M)m");
constexpr MessageKind dart_heap = runtime_limit("Dart's heap was full",
    "raise it, and --mem with it if need be: --old_gen_heap_size=$(oomwhy limit --percent 75 --unit M)");
constexpr MessageKind boehm_heap = runtime_limit("the Boehm collector's table of heap sections was full",
    "set GC_INITIAL_HEAP_SIZE to most of the job's memory, or build the collector with --enable-large-config");
constexpr MessageKind wasm_heap = runtime_limit("a WebAssembly program's memory was full",
    "build it with Emscripten's -sALLOW_MEMORY_GROWTH, or with a larger -sMAXIMUM_MEMORY");
constexpr MessageKind sbcl_heap = runtime_limit("SBCL's heap was full",
    "raise it, and --mem with it if need be: --dynamic-space-size $(oomwhy limit --percent 80 --unit M)");

} // namespace
} // namespace oomwhy::kinds

const oomwhy::Wordings oomwhy::heap_wordings = {
    {kinds::java_heap, "Java",
     R"((java\.lang\.)?OutOfMemoryError( \(Java\))?: (Java heap space|GC overhead limit exceeded|)"
     R"(Garbage-collected heap size exceeded))"},
    {kinds::java_heap, "Java", R"(java\.lang\.OutOfMemoryError thrown from the UncaughtExceptionHandler.*)"},
    {kinds::java_heap, "Java", R"(.*(: |> |~ |\] |- )(Java heap space|GC overhead limit exceeded)( -> \[Help \d\])?$)"},
    {kinds::java_heap, "Java", R"(This program ran out of memory\. Try increasing the -Xmx.*)"},
    {kinds::java_heap, "Java",
     ".*(An error occurred|There was a failure) because you did not provide enough memory to run this program.*"},
    {kinds::java_heap, "Java",
     "!.*(JVM heap space is exhausted|running out of JVM heap space|bazel ran out of memory and crashed|"
     "Your application used more memory than the safety cap).*"},
    {kinds::java_heap, "Java", "Not enough memory allocated to MSFragger.*"},
    {kinds::qualimap, "Qualimap", "Qualimap allows to set RAM size.*", "out of memory"},
    {kinds::java_metaspace, "Java", R"(java\.lang\.OutOfMemoryError: (Metaspace|Compressed class space))"},
    {kinds::java_permanent, "Java", R"(java\.lang\.OutOfMemoryError: PermGen space)"},
    {kinds::java_metaspace, "Java", "!.*running out of JVM Metaspace.*"},
    {kinds::java_direct, "Java", R"(java\.lang\.OutOfMemoryError: Cannot reserve {size} of direct buffer memory)"},
    {kinds::java_direct, "Java", R"(java\.lang\.OutOfMemoryError: Direct buffer memory)"},
    {kinds::java_direct, "Java", ".*OutOfDirectMemoryError: failed to allocate.*"},
    {kinds::java_array, "Java", R"(java\.lang\.OutOfMemoryError: (Requested array size exceeds|Required array ).*)"},
    {kinds::java_threads, "Java", R"(java\.lang\.OutOfMemoryError: unable to create .*native thread)"},
    {kinds::java_threads, "Java", R"((# )?Cannot create .*GC thread\. Out of system resources)"},
    {kinds::java_threads, "Java", R"(!.*Failed to start thread .*pthread_create failed \(EAGAIN\).*)"},
    {kinds::alloc_java, "Java", R"(java\.lang\.OutOfMemoryError: (Map failed|Unable to allocate {size}))"},
    {kinds::alloc_java, "Java", R"((# )?Native memory allocation \(\w+\) failed to (map|allocate) {size}.*)"},
    {kinds::alloc_java, "Java", "(# )?There is insufficient memory for the Java Runtime Environment.*"},
    {kinds::alloc_java, "Java", R"(# Out of Memory Error \(\w+\.cpp:\d+\), pid=.*)"},
    {kinds::alloc_java, "Java", R"(!.*os::commit_memory\(\w+, {number}, \d\) failed; error=.*)"},
    {kinds::alloc_java, "Java", "Could not reserve enough space for ({size} )?object heap"},
    {kinds::alloc_java, "Java", "Could not reserve enough space for .*", "initialization of VM"},
    {kinds::alloc_java, "Java", "Could not allocate (compressed class space|metaspace): {size}"},
    {kinds::java_other, "Java", R"((Exception in thread ".*"|Caused by:) java\.lang\.OutOfMemoryError)"},
    {kinds::java_other, "Java", R"(^java\.lang\.OutOfMemoryError: .*)"},
    {kinds::java_other, "Java", R"(^java\.lang\.OutOfMemoryError$)"},

    {kinds::node_heap, "Node", "(FATAL ERROR: .*)?JavaScript heap out of memory"},
    {kinds::node_heap, "Node", ".*reaching memory limit: JS heap out of memory"},
    {kinds::node_heap, "Node",
     "(# )?Fatal javascript (OOM in|out of memory:) .*(heap limit|GC during|CALL_AND_RETRY|young object promotion).*"},
    {kinds::node_heap, "Node", R"(FATAL ERROR: (JS|CALL_AND_RETRY_\w+) Allocation failed - process out of memory)"},
    {kinds::alloc_node, "Node", "# Fatal (JavaScript out of memory:|process out of memory:|process OOM in) .*"},
    {kinds::alloc_node, "Node", "FATAL ERROR: .*Allocation failed - process out of memory"},
    {kinds::alloc_node, "Node", "RangeError: Array buffer allocation failed"},
    {kinds::alloc_node, "Node", "Error: spawn.*ENOMEM$"},

    {kinds::r_vectors, "R",
     R"(vector memory (exhausted \(limit reached\?\)|limit of .* reached, see mem\.maxVSize\(\)))"},
    {kinds::r_cells, "R", R"(cons memory (exhausted \(limit reached\?\)|limit of .* reached, see mem\.maxNSize\(\)))"},
    {kinds::r_protection, "R", R"(protect\(\): protection stack overflow)"},
    {kinds::matlab_array, "MATLAB",
     R"(Requested .* \({size}\) array exceed(s|ed the preset) maximum array size.*)"},
    {kinds::php_heap, "PHP", R"(.*Allowed memory size of \d+ bytes exhausted.*)"},
    {kinds::sbcl_heap, "SBCL", "Heap exhausted during (garbage collection|allocation).*"},
    {kinds::ghc_heap, "GHC", R"(.*(: Heap exhausted;|Current maximum heap size is \d+ bytes).*)"},
    {kinds::dart_heap, "Dart", "Exhausted heap space, trying to allocate {size}"},
    {kinds::boehm_heap, "Boehm GC", "Too many heap sections: Increase MAXHINCR.*"},
    {kinds::wasm_heap, "Emscripten",
     R"(.*(Cannot enlarge memory arrays(\. Either| to size \d+ bytes \(OOM)|Aborted\(OOM\)).*)"},
};

const oomwhy::Clues oomwhy::heap_clues = {
    {Reach::onward, kinds::java_heap, "Java", R"(\b(increas|rais|larger|higher).{0,60}(-Xmx|\b(Java|JVM) heap))"},
};
// clang-format on
