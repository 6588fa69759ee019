// GPUs, and the clues that tell their memory from the node's.
#include "logs/catalogue/parts.h"

// clang-format off
namespace oomwhy::kinds {
namespace {

constexpr MessageKind gpu = gpu_full(
    "use a smaller batch or problem, or a GPU with more memory: --mem is not GPU memory");
constexpr MessageKind pinned = refused(
    "this is the node's memory, not the GPU's: pin less of it (fewer workers or buffers), or raise --mem");
constexpr MessageKind gpu_torch = gpu_full(
    "use a smaller batch, mixed precision or gradient checkpointing, or a larger GPU: --mem is not GPU memory");
constexpr MessageKind gpu_tensorflow = gpu_full(
    "use a smaller batch or a larger GPU; on a shared GPU set TF_FORCE_GPU_ALLOW_GROWTH=true: --mem is not GPU memory");
constexpr MessageKind device_tensorflow = {Code::gpu_memory, "TensorFlow could not get memory on its device",
    "use a smaller batch; if the device is a GPU, a larger one helps and --mem does not"};
constexpr MessageKind device_onnx = {Code::gpu_memory, "ONNX Runtime could not get memory on its device",
    "use a smaller batch, or raise gpu_mem_limit if it is set; if the device is a GPU, --mem does not help"};
constexpr MessageKind gpu_xla = {Code::gpu_memory, "XLA could not get memory on its device",
    "use a smaller batch or a larger GPU, or raise JAX's XLA_PYTHON_CLIENT_MEM_FRACTION: --mem is not GPU memory"};
constexpr MessageKind alloc_tensor = refused(
    "check the tensor's shape, or use a smaller batch: this is the node's memory, not the GPU's");
constexpr MessageKind vllm_cache = {Code::gpu_memory, "vLLM had too little of the GPU's memory for its cache",
    "raise gpu_memory_utilization or lower max_model_len, or use more or larger GPUs: --mem is not GPU memory",
    "gpu_memory_utilization"};
constexpr MessageKind vllm_start = {Code::gpu_memory,
    "less of the GPU's memory was free than vLLM was told to take",
    "lower gpu_memory_utilization, or stop what else uses the GPU: --mem is not GPU memory", "gpu_memory_utilization"};
constexpr MessageKind sglang = {Code::gpu_memory, "SGLang had too little of the GPU's memory for its cache",
    "raise --mem-fraction-static, or use more or larger GPUs: --mem is not GPU memory", "--mem-fraction-static"};

} // namespace
} // namespace oomwhy::kinds

const oomwhy::Wordings oomwhy::gpu_wordings = {
    // TensorFlow and JAX ask for most of the GPU, print this, and ask for less.
    {kinds::harmless, "XLA", ".*from device: CUDA_ERROR_OUT_OF_MEMORY.*"},
    {kinds::harmless, "XLA", ".*The caller indicates that this is not a failure.*"},
    {kinds::pinned, "CUDA", ".*failed to alloc {size} on host.*"},
    {kinds::vllm_cache, "vLLM", "No available memory for the cache blocks.*"},
    {kinds::vllm_cache, "vLLM",
     ".*larger than the (maximum number of tokens that can be stored in|available) KV cache.*"},
    {kinds::vllm_start, "vLLM", ".*on startup is less than desired GPU memory utilization.*"},
    {kinds::sglang, "SGLang", R"(Not enough memory\. Please try to increase --mem-fraction-static.*)"},
    {kinds::gpu_torch, "PyTorch", R"((CUDA|HIP|XPU|NPU) out of memory\. Tried to allocate {size})"
                           R"((.*(total capaci?ty of |; (?=[\d.]+\s\w+\stotal\scapacity)){capacity})?.*)"},
    {kinds::gpu_torch, "PyTorch", R"((CUDA|HIP) out of memory\.)"},
    {kinds::gpu_torch, "PyTorch", R"((RuntimeError|OutOfMemoryError): CUDA out of memory$)"},
    {kinds::gpu_torch, "PyTorch", R"(.*torch\.(cuda\.)?OutOfMemoryError: Allocation on device.*)"},
    {kinds::gpu_torch, "PyTorch", R"(MPS backend out of memory \(.*)"},
    // It logs the failure of an operation as a warning.
    {kinds::gpu_tensorflow, "TensorFlow", "!.*OP_REQUIRES failed at .*OOM when allocating tensor ?.*device:GPU.*"},
    {kinds::gpu_tensorflow, "TensorFlow", "OOM when allocating tensor ?.*device:GPU.*"},
    {kinds::alloc_tensor, "TensorFlow", "OOM when allocating tensor ?.*device:CPU.*"},
    {kinds::device_tensorflow, "TensorFlow", "^failed to allocate memory$", "ResourceExhaustedError"},
    {kinds::device_tensorflow, "TensorFlow", "OOM when allocating tensor .*shape.*"},
    {kinds::device_onnx, "ONNX Runtime",
     R"(.*BFCArena.*(Failed to allocate memory for requested buffer|is smaller than requested bytes) )"
     R"(of (size )?{number}.*)"},
    {kinds::gpu_tensorflow, "TensorFlow", ".*device:GPU.*(Dst tensor is not initialized|failed to allocate memory)"},
    {kinds::device_tensorflow, "TensorFlow",
     ".*(ResourceExhaustedError:.*failed to allocate memory|InternalError:.*Dst tensor is not initialized).*"},
    {kinds::gpu_tensorflow, "TensorFlow", R"(!.*Allocator \(GPU_\d+_bfc\) ran out of memory trying to allocate {size})"
                                   R"((?!.*freed_by_count).*)"},
    {kinds::alloc_tensor, "PyTorch", ".*DefaultCPUAllocator: .*you tried to allocate {size}.*"},
    {kinds::alloc_tensor, "PyTorch", R"(.*enforce fail at .*posix_memalign.* == 0\. 12 vs 0.*)"},
    {kinds::alloc, "JAX", "RESOURCE_EXHAUSTED: Out of memory allocating {size}"},
    {kinds::gpu_xla, "JAX", ".*Out of memory while trying to allocate {size}.*"},
    {kinds::gpu_xla, "JAX",
     "RESOURCE_EXHAUSTED: .*(Failed to allocate request for|Attempting to (allocate|reserve)) {size}.*"},
    {kinds::gpu_xla, "JAX", ".*Ran out of memory in memory space (hbm|vmem).*"},
    {kinds::gpu, "CuPy", ".*OutOfMemoryError: Out of memory (allocating|to allocate) {size}.*"},
    {kinds::gpu, "RMM", R"(MemoryError\(\Wstd::bad_alloc: out_of_memory: CUDA error.*/cuda_memory_resource.*)"},
    {kinds::gpu, "Julia", "Out of GPU memory trying to allocate {size}"},
    {kinds::gpu, "MATLAB", R"(Out of memory on device\. To view.*)"},
    {kinds::gpu, "Kokkos", ".*(Cuda|HIP) memory space failed to allocate( {size})?"},
    {kinds::gpu, "RMM", ".*RMM_ERROR_OUT_OF_MEMORY.*"},
    {kinds::gpu, "RELION", ".*(CustomAllocator out of memory|You ran out of memory on the GPU).*"},
    {kinds::gpu, "RELION", R"(.*ERROR: out of memory in \S+ at line \d+ \(error-code 2\).*)"},
    {kinds::gpu, "AMReX", R"(.*HIP error in file \S+ line \d+:? hipErrorOutOfMemory.*)"},
    {kinds::gpu, "CatBoost", R"(.*(\(|-> )NCudaLib::TOutOfMemoryError.*)"},
    {kinds::gpu, "Paddle", R"(.*Out of memory error on GPU \d.*)"},
    {kinds::gpu, "Blender", "System is out of GPU (and shared host )?memory"},
    {kinds::gpu, "Caffe", R"(.*Check failed: error == cudaSuccess \(2 vs\. 0\).*)"},
    {kinds::gpu, "CUDA", ".*Error allocating {size} of device memory.*"},
    {kinds::gpu, "CUDA",
     R"(.*\bCUDA(_| )?(error|failure|runtime error|driver error|call|exception|assert).*out of memory.*)"},
    {kinds::gpu, "CUDA",
     ".*(cudaMalloc|cuMemAlloc|cuMemHostAlloc|cudaHostAlloc|GPUassert|cuCtxCreate|THCudaCheck).*out of memory.*"},
    {kinds::gpu, "CUDA",
     R"(.*(?<=[\s:(=])(cudaErrorMemoryAllocation|CUDA_ERROR_OUT_OF_MEMORY)(\W{0,3}$|[:)]| \(2\)| out of).*)"},
    {kinds::gpu, "CUDA",
     R"(.*((error|failed|failure|returned|could not)\b.*(STATUS|CUFFT)_ALLOC_FAILED|\.cufftAllocFailed).*)"},
    {kinds::gpu, "Fortran", R"(ALLOCATE: {size} requested; status = 2\(out of memory\))"},
    // The same status is given for a missing driver or permission.
    {kinds::gpu, "HIP", R"(.*HSA_STATUS_ERROR_OUT_OF_RESOURCES.{0,260}Available Free mem : \d{1,3} MB.*)"},
    {kinds::gpu, "HIP", ".*(HIP error|hipMalloc).*out of memory.*"},
    {kinds::gpu, "HIP", ".*(: |failed.*)(hipErrorOutOfMemory|hipErrorMemoryAllocation).*"},
    {kinds::gpu, "OpenCL", R"(.*([:\]] |failed.*|error.*)(CL_)?MEM_OBJECT_ALLOCATION_FAILURE.*)"},
    {kinds::gpu, "Vulkan", R"(.*([:\]] |failed.*)(VK_|vk::)?ERROR_?OUT_?OF_?DEVICE_?MEMORY.*)"},
};

const oomwhy::Clues oomwhy::gpu_clues = {
    {Reach::line, kinds::pinned, {},
     R"(\b(on host|(?<!shared )host memory|pinned|page-locked|cpu memory)\b|)"
     R"((cuda|hip|cuMem)\s?(Host|MallocHost|AllocHost)|HostAllocator)"},
    // A node's name or a path, such as "gpu01", shows no GPU. Nor does a line that also names the host's memory.
    {Reach::line, kinds::gpu, {},
     R"(^(?!.*((?-i:CPU)|\b(on host|host memory|pinned|page-locked|cpu memory)\b|(cuda|hip|cuMem)\s?(Host|MallocHost|)"
     R"(AllocHost)|HostAllocator)).*?()"
     R"(\b(gpu|device|video|cuda|graphics)[\s_](heap|mem|ram\b|buffer|alloc|out of mem)|\b(cuda|rocm|vulkan|)"
     R"(sycl)\d+ buffer|)"
     R"(\b(on|from) (the )?(device(?!\W*cpu)(?<!left on device)|accelerator)\b(?![\w.-]\w)|(cuda|hip|cuMem|)"
     R"(sycl)(Malloc|Alloc|Error)|)"
     R"((?<![\w/.=-])(gpus?|cuda|vram|hbm|opencl|vulkan|cudnn|cublas|rmm|TRT)(?![\w/-]|\.\w)|IOGPU|\.cuh?[:(]\s?\d))"},
    {Reach::passage, kinds::gpu, {},
     R"(thrust::system|Memory type: GPU|cudaErrorMemory|\bCUDA (error|exception)|\.cuh?[:(]\s?\d|/(cupy|pycuda|)"
     R"(pyopencl)/)"},
};
// clang-format on
