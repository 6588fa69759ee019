// Applications in biology, chemistry, physics, engineering, mathematics and statistics.
#include "logs/catalogue/parts.h"

// clang-format off
namespace oomwhy::kinds {
namespace {

constexpr MessageKind star_sort = own_limit("--limitBAMsortRAM",
    "use --limitBAMsortRAM $(oomwhy limit --percent 80)",
    "use --limitBAMsortRAM {}");
constexpr MessageKind star_index = own_limit("--limitGenomeGenerateRAM",
    "use --limitGenomeGenerateRAM $(oomwhy limit --percent 90)",
    "use --limitGenomeGenerateRAM {}");
constexpr MessageKind star_junctions = own_limit("--limitOutSJcollapsed", "raise --limitOutSJcollapsed");
constexpr MessageKind spades = own_limit("-m",
    "use -m $(oomwhy limit --unit G), in GB",
    "use -m {}, in GB");
constexpr MessageKind spades_alloc = refused("raise -m, which SPAdes sets as its own ulimit -v, and --mem with it",
    "-m");
constexpr MessageKind megahit = own_limit("-m",
    "use -m $(oomwhy limit --percent 90), in bytes",
    "use -m {}, in bytes");
constexpr MessageKind skesa = own_limit("--memory", "use --memory $(oomwhy limit --percent 90 --unit G), in GB");
constexpr MessageKind cd_hit = own_limit("-M",
    "raise -M, in MB; -M 0 lifts the limit",
    "set -M above {}, in MB; -M 0 lifts the limit");
constexpr MessageKind plink = own_limit("--memory", "use --memory $(oomwhy limit --percent 90 --unit M), in MB");
constexpr MessageKind mmseqs = own_limit("--split-memory-limit",
    "use --split-memory-limit $(oomwhy limit --percent 70 --unit M)M");
constexpr MessageKind iqtree = own_limit("-mem", "use -mem $(oomwhy limit --percent 80 --unit M)M, which saves memory");
constexpr MessageKind infernal = own_limit("--mxsize", "set --mxsize above the size in the line, in MB");
constexpr MessageKind jellyfish = own_limit("-s", "give -s a larger hash, or add --disk");
constexpr MessageKind ranger_local = own_limit("--localmem", "use --localmem=$(oomwhy limit --percent 90 --unit G)");
constexpr MessageKind ranger_stage = own_limit("--overrides", "raise that stage's mem_gb in the file of --overrides");
constexpr MessageKind canu = own_limit("batMemory", "raise batMemory, in GB, which Canu passes on as -M");
constexpr MessageKind samtools = refused("lower -m, which is for each of the -@ threads, or raise --mem", "-m");
constexpr MessageKind kraken = refused("ask for a --mem that holds hash.k2d, or use --memory-mapping",
    "--memory-mapping");
constexpr MessageKind diamond = refused("lower --block-size or raise --index-chunks, or raise --mem", "--block-size");

constexpr MessageKind gaussian = own_limit("%mem",
    "raise %mem to about 80% of the job's --mem",
    "use %mem={}MW or more");
constexpr MessageKind gaussian_alloc = refused(
    "%mem is too large for what the job can get: lower it to about 80% of --mem, or raise --mem", "%mem");
constexpr MessageKind orca = own_limit("%maxcore",
    "raise %maxcore, in MB for each process, to what `oomwhy limit --per-task --percent 75 --unit M` prints",
    "use %maxcore {} or more, in MB for each process");
constexpr MessageKind molpro = own_limit("memory",
    "raise the memory card, or use molpro -m $(oomwhy limit --per-task --percent 10 --unit M)m: megawords for "
    "each process",
    "use memory,{},m or more, in megawords for each process");
constexpr MessageKind gamess = own_limit("MWORDS", "raise MWORDS in $SYSTEM, in millions of 8 bytes for each process");
constexpr MessageKind gamess_ddi = own_limit("MEMDDI", "raise MEMDDI in $SYSTEM, in millions of 8 bytes in all");
constexpr MessageKind nwchem = own_limit("memory",
    "raise the memory directive, which is for each process: memory total N mb, or its stack, heap and global parts");
constexpr MessageKind qchem = own_limit("MEM_TOTAL", "set MEM_TOTAL in $rem to $(oomwhy limit --percent 85 --unit M)");
constexpr MessageKind qchem_static = own_limit("MEM_STATIC",
    "raise MEM_STATIC in $rem, in MB; it is part of MEM_TOTAL");
constexpr MessageKind psi4 = own_limit("memory",
    "use psi4 --memory $(oomwhy limit --percent 85 --unit M)MiB, or set_memory()");
constexpr MessageKind molcas = own_limit("MOLCAS_MEM",
    "export MOLCAS_MEM=$(oomwhy limit --per-task --percent 75 --unit M)");
constexpr MessageKind dalton = own_limit("-mb", "use -mb $(oomwhy limit --per-task --percent 80 --unit M)");
constexpr MessageKind cfour = own_limit("MEMORY_SIZE", "raise MEMORY_SIZE, in the unit that MEM_UNIT names");
constexpr MessageKind pyscf = own_limit("max_memory",
    "export PYSCF_MAX_MEMORY=$(oomwhy limit --percent 80 --unit M), or set mol.max_memory, in MB");
constexpr MessageKind gadget = own_limit("MaxMemSize",
    "set MaxMemSize to what `oomwhy limit --per-task --percent 85 --unit M` prints, or use more nodes");
constexpr MessageKind ramses = own_limit("ngridmax", "raise ngridmax or npartmax, whichever the log names");

constexpr MessageKind mumps = own_limit("ICNTL(14)",
    "raise ICNTL(14), the spare workspace in percent: PETSc's -mat_mumps_icntl_14, Ipopt's mumps_mem_percent");
constexpr MessageKind mumps_cap = own_limit("ICNTL(23)", "raise ICNTL(23), in MB for each process, or set it to 0");
constexpr MessageKind opensees = own_limit("-ICNTL14", "raise -ICNTL14, MUMPS's spare workspace in percent");
constexpr MessageKind superlu_mt = own_limit("sp_ienv",
    "raise the parameter of sp_ienv() that the log names: 6, 7 or 8, the estimates of the factors' sizes");
constexpr MessageKind factorization = refused(
    "spread the matrix over more nodes, or use an iterative or out-of-core solver");
constexpr MessageKind dyna = own_limit("memory=", "raise memory= and memory2= on the command line, in words");
constexpr MessageKind abaqus = own_limit("memory",
    "use memory=\"$(oomwhy limit --percent 85 --unit M) mb\"",
    "use memory=\"{} mb\" or more");
constexpr MessageKind ansys = own_limit("-m", "raise -m, in MB, or solve out of core");
constexpr MessageKind ansys_alloc = refused("-m is too large for what the job can get: lower it, or raise --mem", "-m");
constexpr MessageKind nastran = own_limit("memory=", "use memory=$(oomwhy limit --percent 75 --unit M)mb");
constexpr MessageKind aster = own_limit("memory_limit", "raise memory_limit in the export file, in MB");
constexpr MessageKind scip = own_limit("limits/memory", "raise limits/memory, in MB");
constexpr MessageKind gurobi = own_limit("SoftMemLimit",
    "raise SoftMemLimit, in GB, or use NodefileStart or fewer Threads");
constexpr MessageKind gap = own_limit("-o", "use gap -o $(oomwhy limit --percent 85 --unit M)m");
constexpr MessageKind pari = own_limit("parisizemax", "raise it with default(parisizemax, \"8G\"), for example");
constexpr MessageKind magma = own_limit("SetMemoryLimit", "raise SetMemoryLimit() or MAGMA_MEMORY_LIMIT, in bytes");

constexpr MessageKind sas = own_limit("MEMSIZE", "use sas -memsize $(oomwhy limit --percent 90 --unit M)M");
constexpr MessageKind stata = own_limit("max_memory", "raise it with `set max_memory`, or compress the data");
constexpr MessageKind stata_matrix = own_limit("matsize", "raise it with `set matsize`");
constexpr MessageKind r_future = own_limit("future.globals.maxSize",
    "set options(future.globals.maxSize = N) above the size in the line, in bytes; each worker holds a copy");

} // namespace
} // namespace oomwhy::kinds

const oomwhy::Wordings oomwhy::science_wordings = {
    {kinds::star_sort, "STAR", "!.*re-run STAR with at least --limitBAMsortRAM {figure}.*"},
    {kinds::star_sort, "STAR", ".*not enough memory for BAM sorting.*"},
    {kinds::star_index, "STAR", "!.*specify (--)?limitGenomeGenerateRAM not less than ?{figure}.*"},
    {kinds::star_index, "STAR", R"(.*limitGenomeGenerateRAM=\d+ ?is too small for your genome.*)"},
    {kinds::star_junctions, "STAR",
     ".*(buffer size for SJ output is too small|increase input parameter --limitOutSJc).*"},
    {kinds::spades, "SPAdes", R"(.*too many k-mers to fit into available memory(\. You need approx\. {figure})?.*)"},
    {kinds::spades_alloc, "SPAdes", R"(.*mmap\(2\) failed\. Reason: Cannot allocate memory.*)"},
    {kinds::megahit, "MEGAHIT", "!.*please set -m parameter to at least {figure}.*"},
    {kinds::skesa, "SKESA", "!.*Memory provided is insufficient to do runs.*"},
    {kinds::cd_hit, "CD-HIT", ".*not enough memory, please set -M option greater than {figure}.*"},
    {kinds::plink, "PLINK", R"(.*Out of memory\. The --memory flag may be helpful.*)"},
    {kinds::mmseqs, "MMseqs2", R"(Cannot fit databases into \d.*)"},
    {kinds::iqtree, "IQ-TREE", ".*Memory required exceeds your computer RAM size.*"},
    {kinds::infernal, "Infernal", "!.*(Increase limit with|Use) --mxsize( or|, --maxtau).*"},
    {kinds::jellyfish, "Jellyfish", R"(what\(\): Hash full$)"},
    {kinds::ranger_local, "Cell Ranger", R"(.*Tried to acquire \d+ [MG]B of memory, when the maximum is.*)"},
    {kinds::ranger_stage, "Cell Ranger", "!.*Stage exceeded its memory quota.*"},
    {kinds::canu, "Canu", ".*Not enough memory to load the minimum number of overlaps.*"},
    {kinds::samtools, "samtools", ".*couldn't allocate memory for bam_mem"},
    {kinds::kraken, "Kraken 2", ".*Failed attempt to allocate {size}.*"},
    {kinds::kraken, "Kraken 2", ".*: unable to allocate hash table memory"},
    {kinds::diamond, "DIAMOND", R"(.*Failed to allocate sufficient memory\. Please refer.*)"},
    {kinds::harmless, "Bowtie", ".*Ran out of memory; automatically trying.*"},

    {kinds::gaussian, "Gaussian", "Use %mem={figure}MW to provide the minimum amount of memory.*"},
    {kinds::gaussian, "Gaussian", "Out-of-memory error in routine .*"},
    {kinds::gaussian, "Gaussian", R"((Not enough|Insufficient) memory .*short by \d+ words.*)"},
    {kinds::gaussian_alloc, "Gaussian", "galloc: could not allocate memory.*"},
    {kinds::orca, "ORCA", "!.*Please increase MaxCore to more than:? {figure}.*"},
    {kinds::orca, "ORCA", R"(.*Please increase MaxCore\b.*)"},
    {kinds::orca, "ORCA", R"(.*Error \(ORCA\w*\): (not enough|insufficient|out of) memory.*)"},
    {kinds::orca, "ORCA", ".*Not a single batch is possible with the present MaxCore.*"},
    // As ARC quotes it. The quote is part of the message, which would otherwise be taken for a string.
    {kinds::molpro, "Molpro", R"(!.*" A further [\d.]+ Mwords of memory are needed.*Increase memory to {figure}.*)",
     "following line in the log file"},
    {kinds::molpro, "Molpro", R"(!.*Mwords of memory are needed.*Increase memory to {figure}.*)"},
    {kinds::molpro, "Molpro", R"(.*insufficient memory available - require \d+.*)"},
    {kinds::molpro, "Molpro", R"(.*Insufficient memory to allocate a new array of length \d+ 8-byte words.*)"},
    {kinds::gamess, "GAMESS", ".*ERROR: MEMORY REQUEST EXCEEDS AVAILABLE MEMORY"},
    {kinds::gamess_ddi, "GAMESS",
     ".*(Insufficient distributed memory|DDI Error: Could not create distributed array).*"},
    {kinds::nwchem, "NWChem", R"(.*\bMA_(push|alloc)\w*: .*(not enough space|could not allocate|failed).*)"},
    {kinds::nwchem, "NWChem", R"(.*\bga_create\w*:? (failed|cannot alloc).*)"},
    {kinds::nwchem, "NWChem", R"(.*[:\s]?\b(?-i)MA (error|problem)\b.*)"},
    {kinds::nwchem, "NWChem", ".*ptsalloc: increase memory in input line.*"},
    {kinds::qchem_static, "Q-Chem", ".*(Please increase|Insufficient) MEM_STATIC.*"},
    {kinds::qchem, "Q-Chem", ".*Please increase MEM_TOTAL.*"},
    {kinds::psi4, "Psi4", ".*(DFHelper|DFMP2|DiskDFJK|DFJK|SAPT|Fatal Error): not enough memory.*", "Psi"},
    {kinds::psi4, "Psi4",
     ".*((DFHelper|DFMP2): not enough memory|dpd_block_matrix: No memory left|Fatal Error: Too little memory "
     "given for|SCF::DF: Disk based algorithm requires).*"},
    {kinds::alloc, "Psi4", R"(.*\b(init_\w+|block_matrix): trouble allocating memory$)"},
    {kinds::molcas, "OpenMolcas", R"(.*(MMA failed to allocate a memory block|mma_allo_\?D: error: out of memory).*)"},
    {kinds::dalton, "Dalton", ".*MEMGET ERROR, insufficient.*"},
    {kinds::cfour, "CFOUR", ".*@INSMEM-F.*"},
    {kinds::pyscf, "PySCF", ".*MemoryError: .*(not enough|insufficient) memory.*", "pyscf"},
    {kinds::gadget, "GADGET", R"(.*Not enough memory in mymalloc\w*\(\) to allocate.*)"},

    {kinds::harmless, "Ipopt", ".*and requires more memory, reallocating.*"},
    {kinds::mumps, "MUMPS", R"(.*(MUMPS INFO|MUMPS returned INFO|INFOG)\(1\) ?= ?-(8|9|11|14|15|17|20)\b.*)"},
    {kinds::mumps_cap, "MUMPS", R"(.*(MUMPS INFO|MUMPS returned INFO|INFOG)\(1\) ?= ?-19\b.*)"},
    {kinds::mumps, "MUMPS", "MUMPS was not able to obtain enough memory"},
    {kinds::opensees, "OpenSees", "Work array too small; use -ICNTL14.*"},
    {kinds::factorization, "MUMPS", R"(.*(MUMPS INFO|MUMPS returned INFO|INFOG)\(1\) ?= ?-(5|7|13)\b.*)"},
    {kinds::superlu_mt, "SuperLU_MT", R"(Storage for [LU] \w+ exceeded; Current column \d+; Need at least \d+.*)"},
    {kinds::factorization, "PARDISO", R"(.*PARDISO.*The following ERROR was detected: -2(?![.]?\d))"},
    {kinds::alloc, "MOSEK", R"(.*(MOSEK error 1051\b|rescode\.err_space\(1051\)).*)"},
    {kinds::factorization, "SuperLU", R"((Not enough memory to perform factorization|Can't expand MemType \d).*)"},
    {kinds::factorization, "PETSc", R"(!.*(due to|reason) FACTOR_OUTMEMORY\b.*)"},
    {kinds::factorization, "CHOLMOD", R"(.*Cholmod error:? '?(out of memory|problem too large).*)"},
    {kinds::alloc, "Quantum ESPRESSO", "(cannot allocate|error allocating) .*", "Error in routine"},
    {kinds::alloc, "OpenFOAM", "new cannot satisfy memory request.*"},
    {kinds::dyna, "LS-DYNA", R"(Memory is set \d+ words short.*)"},
    {kinds::abaqus, "Abaqus", R"(!.*minimum possible value for \W?(standard_|pre_)?memory\W? is {figure}.*)"},
    {kinds::ansys, "Ansys", "There is not enough memory for the (Distributed )?Sparse Matrix Solver to proceed.*"},
    {kinds::ansys_alloc, "Ansys", R"(The memory \(-m\) size requested .*is not currently available.*)"},
    {kinds::nastran, "Nastran", ".*INSUFFICIENT (MEMORY|CORE) AVAILABLE FOR SUBROUTINE.*"},
    {kinds::aster, "code_aster", ".*<JEVEUX_62>.*"},
    {kinds::scip, "SCIP", R"(.*solving was interrupted \[memory limit reached\])"},
    {kinds::gurobi, "Gurobi", "^Memory limit reached$", "Explored "},
    {kinds::alloc, "Gurobi", R"(Solve interrupted \(error code 10001\).*)"},
    {kinds::gap, "GAP", ".*(reached the pre-set memory limit|exceeded the permitted memory).*"},
    {kinds::pari, "PARI/GP", ".*the PARI stack overflows.*"},
    {kinds::magma, "Magma", ".*User memory limit has been reached.*"},

    {kinds::sas, "SAS", ".*stopped processing this step because of insufficient memory.*"},
    {kinds::stata, "Stata", "^(no room to add more observations|attempt to use too much memory)$"},
    {kinds::stata_matrix, "Stata", "^matsize too small.*"},
    {kinds::alloc, "Stata", R"(op\. sys\. refuses to provide memory)"},
    {kinds::alloc, "Stata", R"(.*: 3900 unable to allocate \w+ \S+\[\d+,\d+\])"},
    {kinds::r_future, "R future", // The message quotes R code, which must not be taken for the words before it.
     R"(!.*(The total size of the \d+ globals .{0,400})?exceeds the maximum allowed size )"
     R"(.*future\.globals\.maxSize.*)"},
};

// These programs work in a pool of the size that they were given, and have hundreds of wordings for a full one.
const oomwhy::Clues oomwhy::science_clues = {
    {Reach::passage, kinds::gaussian, "Gaussian", "Error termination via Lnk1e"},
    {Reach::passage, kinds::orca, "ORCA", R"(ORCA finished by error|\[file orca_)"},
    {Reach::passage, kinds::molpro, "Molpro", R"(\? The problem occurs in|GLOBAL ERROR fehler)"},
    {Reach::passage, kinds::gamess_ddi, "GAMESS", "increase MEMDDI"},
    {Reach::passage, kinds::gamess, "GAMESS", "GAMESS TERMINATED -ABNORMALLY"},
    {Reach::passage, kinds::nwchem, "NWChem", R"(NWChem manual|current input line\s*:|\b(?-i:GA|MA) memory)"},
    {Reach::passage, kinds::qchem, "Q-Chem", "Q-Chem fatal error"},
    {Reach::passage, kinds::psi4, "Psi4", R"(/psi4/src/|PsiException|\bpsi::|\b(DFHelper|DFMP2|DLPNO|)"
     R"(DF?SAPT)\b.*Error|Fatal Error: (DFHelper|DF-?MP2))"},
    {Reach::passage, kinds::molcas, "OpenMolcas", "_RC_MEMORY_ERROR_|MOLCAS_MEM"},
    {Reach::line, kinds::pyscf, "PySCF", R"(PYSCF_MAX_MEMORY|\bmol\.max_memory)"},
    {Reach::onward, kinds::mmseqs, "MMseqs2", "--split-memory-limit"},
    {Reach::onward, kinds::ramses, "RAMSES", "Increase n(grid|part)max"},
};
// clang-format on
