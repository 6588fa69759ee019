// Requests that the system refused, as languages and libraries word them.
#include "logs/catalogue/parts.h"

// clang-format off
namespace oomwhy::kinds {
namespace {

constexpr MessageKind alloc_cpp = refused(
    "check the size given to new, resize or reserve (a negative one becomes huge), or split the work");
constexpr MessageKind alloc_python = refused(
    "read the data in pieces or with a generator; the traceback shows which object it was");
constexpr MessageKind alloc_numpy = refused(
    "check the shape; use a smaller dtype, chunks, a sparse array or numpy.memmap");
constexpr MessageKind alloc_fork = refused(
    "a large process could not be copied: start workers before loading the data, or use spawn instead of fork");
constexpr MessageKind alloc_r = refused(
    "check the dimensions; rm() what is no longer needed, or use chunks or a sparse Matrix");
constexpr MessageKind alloc_fortran = refused(
    "check the bounds given to ALLOCATE, or spread the arrays over more nodes");
constexpr MessageKind alloc_go = refused(
    "check the size given to make, or lift ulimit -v: Go reserves far more address space than it uses");
constexpr MessageKind alloc_rust = refused("check the size given to vec! or with_capacity, or split the work");
constexpr MessageKind alloc_julia = refused(
    "check the dimensions; use views, in-place operations, SparseArrays or Mmap");
constexpr MessageKind alloc_perl = refused(
    "read files a line at a time, and check for a huge array index or repeat count");
constexpr MessageKind alloc_matlab = refused(
    "check the dimensions; clear what is no longer needed, or use sparse or single arrays");

} // namespace
} // namespace oomwhy::kinds

const oomwhy::Wordings oomwhy::allocation_wordings = {
    {kinds::alloc_numpy, "numpy", ".*Unable to allocate {size} for an array.*"},
    {kinds::alloc_numpy, "numpy", ".*MemoryError: Unable to allocate array with shape.*"},
    {kinds::alloc_python, "Python", ".*ArrowMemoryError: .*alloc of size {number} failed"},
    {kinds::alloc_python, "Python", R"(^pyarrow\.lib\.ArrowMemoryError$)", "File \""},
    {kinds::alloc_python, "Python", R"(.*Error tokenizing data\. C error: out of memory)"},
    {kinds::alloc_fork, "Python", R"(\[Errno 12\] Cannot allocate memory)", "os.fork()"},
    {kinds::alloc_python, "Python", R"(\[Errno 12\] Cannot allocate memory)"},
    {kinds::alloc_python, "Python", R"((?-i)MemoryError(: .*|:?$))", "File \""},
    {kinds::alloc_python, "Python", "^(?-i)MemoryError:?$"},
    {kinds::alloc_python, "Python", "^(?-i)MemoryError: .*"},
    {kinds::alloc_python, "Python", R"(^(?-i)MemoryError Traceback \(most recent call last\))"}, // IPython's heading.
    {kinds::alloc_python, "Python",
     R"(.*((?<=:\s|:\s["'])(?-i)MemoryError\(|^E\s{3,}MemoryError\b|Cannot recover from MemoryErrors).*)"},

    {kinds::alloc_r, "R", "Evaluation of .*raises an error: cannot allocate vector of size {size}", "Error in "},
    {kinds::alloc_r, "R", "cannot allocate (vector|memory block) of size {size}"},
    {kinds::alloc_r, "R", R"('\w*alloc\w*' could not (re-)?allocate memory.*)"},
    {kinds::alloc_r, "R", R"(memory exhausted \(limit reached\?\))"},
    {kinds::alloc_fork, "R", ".*unable to fork, possible reason: Cannot allocate memory"},
    {kinds::alloc_matlab, "MATLAB", R"(Out of memory\. (Type .*for your options|The likely cause is).*)"},
    {kinds::alloc_matlab, "MATLAB", R"(Out of memory\.$)", "Error using"},
    {kinds::alloc_matlab, "MATLAB", R"(^(?-i)Out of memory\.$)"},
    {kinds::alloc_matlab, "MATLAB", "(The )?requested array exceeds the maximum possible variable size"},
    {kinds::alloc_matlab, "Octave", "error: out of memory or dimension too large.*"},

    {kinds::alloc_fortran, "Fortran", "Error (allocating|reallocating to) {size}: Cannot allocate memory"},
    {kinds::alloc_fortran, "Fortran", "Allocation would exceed memory limit"},
    {kinds::alloc_fortran, "Fortran", "Operating system error: Cannot allocate memory"},
    {kinds::alloc_fortran, "Fortran", R"(forrtl: severe \(41\): insufficient virtual memory)"},
    {kinds::alloc_fortran, "Fortran", "ALLOCATE: {size} requested; not enough memory$"},
    {kinds::alloc_fortran, "Fortran",
     ".*(The program was unable to request more memory space|"
     "1525-108 Error encountered while attempting to allocate).*"},

    {kinds::alloc_go, "Go", "runtime: out of memory: cannot allocate {number}-byte block"},
    {kinds::alloc_go, "Go", "fatal error: runtime: (out of memory|cannot allocate memory)"},
    {kinds::alloc_go, "Go",
     "fatal error: (failed to reserve page summary memory|out of memory allocating heap arena).*"},
    {kinds::alloc_go, "Go", "fatal error: out of memory$", "runtime: "},
    {kinds::alloc_rust, "Rust", "memory allocation of {size} failed"},
    {kinds::alloc_rust, "Rust", R"(.*Os \{ code: 12, kind: (OutOfMemory|Other).*)"},
    {kinds::alloc_julia, "Julia", R"(.*(ERROR: .*|nested task error: )OutOfMemoryError\(\))"},
    {kinds::alloc_julia, "Julia", R"(^OutOfMemoryError\(\)$)"},
    {kinds::alloc_perl, "Perl", "Out of memory during .*request for {size}.*"},
    {kinds::alloc_perl, "Perl", R"(Out of memory (during \w+ extend|in perl:.*))"},
    {kinds::alloc_perl, "Perl", "(?-i)Out of memory!$"},
    {kinds::alloc, "Ruby", R"(failed to allocate memory \(NoMemoryError\))"},
    {kinds::alloc, ".NET", R"((Exception of type ')?System\.OutOfMemoryException(:|' was thrown).*)"},
    {kinds::alloc, "Mathematica", "No more memory available$"},
    {kinds::alloc, "IDL", "(% )?Unable to allocate memory: to make array.*"},
    // HDF5 says the same where a header in a file is full.
    {kinds::alloc, "HDF5", "minor: No space available for allocation", "memory allocation failed"},
    {kinds::alloc, "Windows", ".*The paging file is too small for this operation to complete.*"},

    {kinds::alloc_cpp, "C++", R"(.*terminate called after throwing an instance of '(std::bad_alloc|St9bad_alloc)')"},
    {kinds::alloc_cpp, "C++", ".*uncaught exception of type std::bad_alloc"},
    {kinds::alloc_cpp, "C++", "(std::bad_alloc|St9bad_alloc)$"},
    {kinds::alloc_cpp, "C++", ".*: (std::bad_alloc|bad allocation)(?![&*(])"},
    {kinds::alloc, "PETSc", "PETSC ERROR: Memory requested {number}"},
    {kinds::alloc, "PETSc", R"(PETSC ERROR: Out of memory\. .*)"},
    {kinds::alloc_cpp, "Armadillo", R"(.*::init\(\): requested size is too large.*)"},
    {kinds::alloc, "OpenBLAS", ".*(Memory allocation still failed|tried to allocate too many memory regions).*"},
    {kinds::alloc, "C", ".*: out of memory allocating {size}.*"},
    {kinds::alloc, "C", ".*out of memory,? (when |while )?(trying|attempting) to allocate {size}.*"},
    {kinds::alloc, "C", R"(Out of memory, \w*alloc failed \(tried to allocate {size}\))"},
    {kinds::alloc, "C", ".*: memory exhausted by input buffer of size {size}"},
    {kinds::alloc, "C", R"(.*unable to allocate OS memory \({size}.*)"},
    {kinds::alloc, "C", R"(.*Error in malloc\(\): out of memory\. Requested: {number}.*)"},
    {kinds::alloc, "C", R"(.*alloc (of|for) (size )?{number}( bytes)? failed)"},
    {kinds::alloc, "C", R"(Not enough memory\. Failed to \w*alloc.*)"},
    {kinds::alloc, "C", "cannot allocate memory for thread-local data: ABORT"},
    {kinds::harmless, "C", ".*cannot allocate memory in static TLS block.*"},
    {kinds::alloc, "C",
     R"(.*\b(failed to|unable to|could not|couldn't|cannot|can't|can not) (alloc|allocate|reallocate) )"
                 R"((\w+ ){0,4}?\(?{size}(?!.{0,12}\b(disk|storage|space|swap|file|huge)).*)"},
    {kinds::alloc, "C", ".*: (Could not|Couldn't|Failed to|Unable to) allocate memory.*"},
    {kinds::alloc, "C", ".*(: |] )(Memory allocation failed|memory exhausted|out of memory)$"},
    {kinds::alloc, "C", "malloc failed$"},
    {kinds::alloc, "C", ".*: Cannot allocate memory"},
};
// clang-format on
