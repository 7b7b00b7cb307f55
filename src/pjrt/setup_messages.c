/* What XLA and ROCm say when the flags, the GPUs, the ROCm or the machine are at fault. */
#include "pjrt/known_messages.h"

#include <rocstrap.h>

#define WHOLE_ROCM "Run `rocstrap doctor`; `rocstrap install` brings a ROCm that has every part."

const struct known_message setup_messages[] = {
	/* Flags and GPUs. */
	{
		.finding = FINDING_XLA_FLAG_UNKNOWN,
		.code = ROCSTRAP_ERROR_ARGUMENT,
		.texts = TEXTS("Unknown flag in XLA_FLAGS"),
		.meaning = "XLA_FLAGS holds a flag that this plugin does not have",
		.remedy = "Remove it from XLA_FLAGS; flags change with each plugin.",
	},
	{
		.finding = FINDING_XLA_FLAG_UNKNOWN,
		.code = ROCSTRAP_ERROR_ARGUMENT,
		.texts = TEXTS("Unknown flags in XLA_FLAGS"),
		.meaning = "XLA_FLAGS holds flags that this plugin does not have",
		.remedy = "Remove them from XLA_FLAGS; flags change with each plugin.",
	},
	{
		.finding = FINDING_XLA_FLAG_UNKNOWN,
		.code = ROCSTRAP_ERROR_ARGUMENT,
		.texts = TEXTS("to read flags for environment variable"),
		.meaning = "XLA_FLAGS does not start with two dashes, so XLA takes it for a file",
		.remedy = "Put two dashes before each flag in XLA_FLAGS.",
	},
	{
		.finding = FINDING_XLA_FLAG_UNKNOWN,
		.code = ROCSTRAP_ERROR_ARGUMENT,
		.texts = TEXTS("Couldn't interpret value", "Flag parsing failed"),
		.meaning = "XLA_FLAGS gives a flag a value that this plugin does not take",
		.remedy = "Correct that value in XLA_FLAGS, or remove the flag.",
	},
	{
		.finding = FINDING_GPU_REFUSED,
		.code = ROCSTRAP_ERROR_NO_GPU,
		.texts = TEXTS("is of unsupported AMDGPU version"),
		.meaning = "XLA refuses this GPU's target",
	},
	{
		.finding = FINDING_GPU_REFUSED,
		.code = ROCSTRAP_ERROR_NO_GPU,
		.texts = TEXTS("no supported devices found"),
		.meaning = "XLA refuses every GPU that HIP shows",
	},
	{
		.finding = FINDING_RANKS_UNEVEN,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("Device id * is out of range [0, -1)"),
		.meaning = "XLA needs the same number of GPUs in every rank, and of ranks on every "
			   "machine",
		.remedy = "Start equally many ranks on each machine, each with equally many GPUs.",
	},
	{
		.finding = FINDING_GPU_NONE,
		.code = ROCSTRAP_ERROR_NO_GPU,
		.texts = TEXTS("No visible GPU devices"),
		.meaning = "HIP shows XLA no GPU",
	},
	{
		.finding = FINDING_GPU_REFUSED,
		.code = ROCSTRAP_ERROR_NO_GPU,
		.texts = TEXTS("not supported by XLA service"),
		.meaning = "a GPU that XLA refuses comes before the others",
		.remedy = "Hide it with ROCR_VISIBLE_DEVICES; `rocstrap gpus` lists the GPUs in "
			  "that order.",
	},

	/* Options. */
	{
		.finding = FINDING_OPTION_UNKNOWN,
		.code = ROCSTRAP_ERROR_ARGUMENT,
		.texts = TEXTS("No such compile option"),
		.meaning = "this plugin has no such XLA flag",
		.remedy = "Remove the option; flags change with each plugin.",
	},
	{
		.finding = FINDING_OPTION_UNKNOWN,
		.code = ROCSTRAP_ERROR_ARGUMENT,
		.texts = TEXTS("Unexpected option name"),
		.meaning = "this plugin has no such client option",
		.remedy = "Remove the option.",
	},
	{
		.finding = FINDING_OPTION_UNKNOWN,
		.code = ROCSTRAP_ERROR_ARGUMENT,
		.texts = TEXTS("but expected type index"),
		.meaning = "a client option has the wrong type",
		.remedy = "Write a switch as true or false, and a fraction with a point.",
	},

	/* Parts of ROCm. */
	{
		.finding = FINDING_BITCODE_MISSING,
		.code = ROCSTRAP_ERROR_NOT_FOUND,
		.texts = TEXTS("bitcode module not found"),
		.meaning = "XLA cannot find ROCm's device bitcode",
		.remedy = WHOLE_ROCM,
	},
	{
		.finding = FINDING_LLD_MISSING,
		.code = ROCSTRAP_ERROR_NOT_FOUND,
		.texts = TEXTS("unable to find ld.lld"),
		.meaning = "XLA cannot find ld.lld, and does not search PATH whatever it says",
		.remedy = "Install your distribution's lld package.",
	},
	{
		.finding = FINDING_LLD_FAILED,
		.code = ROCSTRAP_ERROR_PLUGIN,
		.texts = TEXTS("execute fail"),
		.meaning = "the linker failed on a kernel",
		.remedy = WHOLE_ROCM,
	},
	{
		.finding = FINDING_BITCODE_TOO_NEW,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("(Producer: '"),
		.meaning = "the device bitcode is newer than the LLVM that reads it",
		.remedy = "Use a plugin and a ROCm of one release: `rocstrap install`.",
	},
	{
		.finding = FINDING_TMPDIR_UNWRITABLE,
		.code = ROCSTRAP_ERROR_IO,
		.texts = TEXTS("Unable to locate a temporary directory"),
		.meaning = "XLA has no temporary directory",
		.remedy = "Set TMPDIR to a directory that you can write.",
	},
	{
		.finding = FINDING_LIBRARY_MISSING,
		.code = ROCSTRAP_ERROR_NOT_FOUND,
		.texts = TEXTS("Could not load dynamic library"),
		.meaning = "a library that XLA opens late is missing",
		.remedy = WHOLE_ROCM,
	},
	{
		.finding = FINDING_LIBRARY_MISSING,
		.code = ROCSTRAP_ERROR_NOT_FOUND,
		.texts = TEXTS("cannot open shared object file"),
		.meaning = "a library is missing",
		.remedy = WHOLE_ROCM,
	},
	{
		.finding = FINDING_LIBRARY_VERSION,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("in HIP DSO"),
		.meaning = "this HIP lacks a function that the plugin needs",
		.remedy = WHOLE_ROCM,
	},
	{
		.finding = FINDING_DEVICE_CODE_MISSING,
		.code = ROCSTRAP_ERROR_NOT_FOUND,
		.texts = TEXTS("hipErrorInvalidImage", "hipErrorNoBinaryForGpu",
			       "invalid device function", "hipErrorInvalidDeviceFunction",
			       "Unable to find code object for all current devices"),
		.meaning = "ROCm has no device code for this GPU",
		.remedy = "Run `rocstrap install` on this machine.",
	},
	{
		.finding = FINDING_DEVICE_CODE_MISSING,
		.code = ROCSTRAP_ERROR_NOT_FOUND,
		.texts = TEXTS("No paths matched", "rocBLAS error: Cannot read*TensileLibrary",
			       "Tensile solution found, but kernel not found"),
		.meaning = "rocBLAS has no kernels for this GPU",
		.remedy = "Run `rocstrap install` on this machine.",
	},
	{
		.finding = FINDING_LLVM_SHARED,
		.code = ROCSTRAP_ERROR_CONFLICT,
		.texts = TEXTS("registered more than once"),
		.meaning = "two copies of LLVM met in one process",
		.remedy = "Use a ROCm with a private LLVM: `rocstrap install`.",
	},
	{
		.finding = FINDING_NEEDS_LIBRARY,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("GEMM is not supported by cublasLt"),
		.meaning = "hipBLASLt has no such matrix product for this target",
		.remedy = PLAIN_PRODUCTS_REMEDY,
	},

	/* Loading and running. */
	{
		.finding = FINDING_OTHER_GPU,
		.code = ROCSTRAP_ERROR_PLUGIN,
		.texts = TEXTS("compute capability of serialized executable"),
		.meaning = "the code is for a GPU of another target or mode",
		.remedy = "Compile the program again, on this machine.",
	},
	{
		.finding = FINDING_HIP_GRAPHS,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("Failed to *HIP graph", "Failed to *HIP executable graph",
			       "Failed to *gpu graph", "Failed to *command buffer",
			       "Failed to *stream capture", "not yet supported on HIP graphs",
			       "trying to instantiate command buffer"),
		.meaning = "HIP graphs, which XLA calls command buffers, are on and have failed",
		.remedy = GRAPHS_OFF_REMEDY,
	},
	{
		.finding = FINDING_OUT_OF_MEMORY,
		.code = ROCSTRAP_ERROR_MEMORY,
		.texts = TEXTS("borting with error*HSA_STATUS_ERROR_OUT_OF_RESOURCES"),
		.meaning = "ROCm had no memory left to start a kernel, beside what XLA has taken",
		.remedy = "Stop other jobs on the GPU, or lower XLA_PYTHON_CLIENT_MEM_FRACTION.",
	},
	{
		.finding = FINDING_OUT_OF_MEMORY,
		.code = ROCSTRAP_ERROR_MEMORY,
		.texts = TEXTS("Out of memory"),
		.meaning = "the device is out of memory",
		.remedy = "Use smaller arrays, stop other jobs on the GPU, or raise "
			  "XLA_PYTHON_CLIENT_MEM_FRACTION.",
	},

	/* The kernel, the firmware and RCCL. */
	{
		.finding = FINDING_GPU_FAULT,
		.code = ROCSTRAP_ERROR_PLUGIN,
		.texts = TEXTS("Memory access fault by GPU", "HW Exception by GPU",
			       "HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION",
			       "HSA_STATUS_ERROR_MEMORY_FAULT",
			       /* From ROCm 7 on, HIP can return an error where HSA would abort. */
			       "Memory Fault Error", "ROCM_ERROR_ILLEGAL_ADDRESS",
			       "HIP_ERROR_LaunchFailure"),
		.meaning = "the GPU had a page fault, or hung",
		.remedy = "`sudo dmesg | grep amdgpu` shows the fault. If even the small program "
			  "of `rocstrap doctor` meets it, upgrade the kernel and the GPU's "
			  "firmware (linux-firmware), reboot, and use no HSA_OVERRIDE_GFX_VERSION. "
			  "If the log has \"MES failed to respond\", try booting with "
			  "`amdgpu.cwsr_enable=0`. "
			  "If only one program faults, suspect its custom calls or XLA.",
	},
	{
		.finding = FINDING_GPU_FAULT,
		.code = ROCSTRAP_ERROR_PLUGIN,
		.texts = TEXTS("borting with error*HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION",
			       "borting with error*HSA_STATUS_ERROR_INVALID_ISA",
			       "borting with error*HSA_STATUS_ERROR_EXCEPTION"),
		.meaning = "the GPU refused a kernel's code, or stopped in it",
		.remedy = "If HSA_OVERRIDE_GFX_VERSION is set, the code is for another GPU: do "
			  "without it. Otherwise `sudo dmesg | grep amdgpu` may say more; try a "
			  "current ROCm (`rocstrap install`), kernel and firmware. If only one "
			  "program fails, suspect its custom calls or XLA.",
	},
	{
		.finding = FINDING_RCCL_FIRMWARE,
		.code = ROCSTRAP_ERROR_PLUGIN,
		/* Newer releases only warn, in much the same words, and then go on. */
		.texts = TEXTS("FATAL ERROR*HSA_NO_SCRATCH_RECLAIM=1",
			       "set HSA_NO_SCRATCH_RECLAIM=1 and rerun",
			       "unhandled system error*HSA_NO_SCRATCH_RECLAIM=1"),
		.meaning = "RCCL refuses a GPU whose firmware is old, or whose firmware's version "
			   "it cannot read",
		.remedy = SCRATCH_RECLAIM_REMEDY,
	},
	{
		.finding = FINDING_PCIE_ATOMICS,
		.code = ROCSTRAP_ERROR_PLUGIN,
		.texts = TEXTS("CCL*the operation cannot be performed in the present state",
			       "Failed to launch*hipError_t(401)",
			       "atomics not enabled, hostcall not supported"),
		.meaning = "HIP refused to start a kernel, as it does for RCCL's on a GPU without "
			   "PCIe atomics",
		.remedy = "`rocstrap doctor` names such a GPU. Move it to a slot that is wired to "
			  "the processor, or hide it.",
	},
	{
		.finding = FINDING_RCCL_IPC,
		.code = ROCSTRAP_ERROR_PLUGIN,
		.texts = TEXTS("hipIpcGetMemHandle failed"),
		.meaning = "RCCL could not share GPU memory with another process",
		.remedy = LEGACY_IPC_REMEDY " If it still fails, `export NCCL_P2P_DISABLE=1` sends "
					    "RCCL's data through the host, more slowly.",
	},
	{
		.finding = FINDING_RCCL_FAILED,
		.code = ROCSTRAP_ERROR_PLUGIN,
		.texts = TEXTS("unhandled system error"),
		.meaning = "RCCL could not set up the exchange between GPUs",
		.remedy = "On gfx942 and gfx950, run `export HSA_NO_SCRATCH_RECLAIM=1`: without it "
			  "RCCL refuses firmware that is old, or whose version it cannot read. "
			  "`rocstrap doctor` checks that and /dev/shm. For other causes, such as "
			  "the network, `export NCCL_DEBUG=WARN NCCL_DEBUG_FILE=rccl-%p.log` has "
			  "RCCL write its reason to a file.",
	},

	/* hipBLASLt and MIOpen. Their statuses stand for many causes, so those come after the rest.
	 */
	{
		.finding = FINDING_DEVICE_CODE_MISSING,
		.code = ROCSTRAP_ERROR_NOT_FOUND,
		.texts = TEXTS("rocblaslt error: Cannot read*TensileLibrary",
			       "rocblaslt error: Could not load*TensileLibrary"),
		.meaning = "hipBLASLt has no kernels for this GPU",
		.remedy = "Run `rocstrap install` on this machine.",
	},
	{
		.finding = FINDING_CACHE_UNWRITABLE,
		.code = ROCSTRAP_ERROR_IO,
		.texts = TEXTS("MIOpen Error*SQLite database: unable to open database file",
			       "MIOpen Error*SQLite database: attempt to write a readonly",
			       "MIOpen Error*SQLite database: disk I/O error",
			       "MIOpen Error*SQLite database: locking protocol",
			       "MIOpen Error*cannot create director",
			       "MIOpen Error*create_director"),
		.meaning = "MIOpen cannot write or lock its databases",
		.remedy = "Give it folders on a local disk: `export MIOPEN_USER_DB_PATH=\"$(mktemp "
			  "-d)\" "
			  "MIOPEN_CUSTOM_CACHE_DIR=\"$(mktemp -d)\"`.",
	},
	{
		.finding = FINDING_MATHS_FAILED,
		.code = ROCSTRAP_ERROR_IO,
		.texts = TEXTS("SQLite database: database disk image is malformed"),
		.meaning = "one of MIOpen's databases is damaged, as when jobs on several machines "
			   "share it",
		.remedy = "Give each job new ones: `export MIOPEN_USER_DB_PATH=\"$(mktemp -d)\" "
			  "MIOPEN_CUSTOM_CACHE_DIR=\"$(mktemp -d)\"`.",
	},
	{
		.finding = FINDING_TMPDIR_UNWRITABLE,
		.code = ROCSTRAP_ERROR_IO,
		.texts = TEXTS("MIOpen Error*temp_directory_path"),
		.meaning = "MIOpen has no temporary directory",
		.remedy = "Set TMPDIR to a directory that you can write.",
	},
	{
		.finding = FINDING_MIOPEN_ASSEMBLY_MISSING,
		.code = ROCSTRAP_ERROR_NOT_FOUND,
		.texts = TEXTS("MIOpen Error*Failed to load kernel source"),
		.meaning = "this MIOpen was built without a kernel that it chose, as Debian's is "
			   "without those in assembly",
		.remedy = "Do without those: `export MIOPEN_DEBUG_GCN_ASM_KERNELS=0`. Or run "
			  "`rocstrap install`, whose MIOpen has them.",
	},
	{
		.finding = FINDING_MATHS_FAILED,
		.code = ROCSTRAP_ERROR_PLUGIN,
		.texts = TEXTS("MIOpen Error*Code object build failed"),
		.meaning = "MIOpen could not compile one of its kernels",
		.remedy =
			"The compiler's lines before that one give the reason. If a C++ header is "
			"missing, install your distribution's g++ package. If one of ROCm's "
			"is: " WHOLE_ROCM,
	},
	{
		.finding = FINDING_MATHS_FAILED,
		.code = ROCSTRAP_ERROR_PLUGIN,
		.texts = TEXTS("HipblasLt error 3"),
		.meaning = "hipBLASLt refused a matrix product, as it does when it has no kernels "
			   "for this GPU",
		.remedy = "`rocstrap doctor` checks its data. " PLAIN_PRODUCTS_REMEDY,
	},
	{
		.finding = FINDING_MATHS_FAILED,
		.code = ROCSTRAP_ERROR_PLUGIN,
		.texts = TEXTS("miopenStatusInternalError", "miopenStatusUnknownError"),
		.meaning = "MIOpen failed",
		.remedy = "Its lines that start with \"MIOpen Error\" give the reason. `rocstrap "
			  "doctor` "
			  "checks that it has its data and can write its caches.",
	},
	{ 0 },
};
