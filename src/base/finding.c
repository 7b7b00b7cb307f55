#include "base/finding.h"

#include <stddef.h>

#define APPLY_VARIABLES "eval \"$(rocstrap env)\"  # or run the program with `rocstrap exec --`"

/* A row leaves out what is false of it. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const struct finding_kind kinds[FINDING_COUNT] = {
	[FINDING_GPU_NONE] = { "gpu-none", AREA_DRIVER,
			       .remedy =
				       "Use a machine with an AMD GPU; on a cluster, ask for one, "
				       "as in `srun --gpus=1`. Without one there are `rocstrap "
				       "install --backend cpu` and `rocstrap compile --target`." },
	[FINDING_DRIVER_MISSING] = { "driver-missing", AREA_DRIVER,
				     .remedy = "Run `sudo modprobe amdgpu`. If that fails, `sudo "
					       "dmesg | grep amdgpu` says why: look for a "
					       "blacklist, nomodeset, missing firmware or a kernel "
					       "older than the GPU." },
	[FINDING_DRIVER_RADEON] = { "driver-radeon", AREA_DRIVER,
				    .remedy = "Cards that radeon drives are too old for ROCm. Use "
					      "a newer GPU, or `rocstrap install --backend cpu`." },
	[FINDING_DRIVER_PASSTHROUGH] = { "driver-passthrough", AREA_DRIVER },
	[FINDING_KFD_MISSING] = { "kfd-missing", AREA_DRIVER,
				  .remedy = "`sudo dmesg | grep -i kfd` says why. The kernel needs "
					    "CONFIG_HSA_AMD, and must be newer than the GPU. For "
					    "\"PCI rejects atomics\", upgrade linux-firmware, "
					    "or use a slot that is wired to the processor." },
	[FINDING_WSL] = { "wsl", AREA_DRIVER,
			  .remedy = "Install AMD's Windows driver, and run `export "
				    "HSA_ENABLE_DXG_DETECTION=1`. Then install for your GPU's "
				    "target, as in `rocstrap install --gfx gfx1100`; `rocstrap "
				    "gpus --check-hsa` confirms the target." },
	[FINDING_DEVICE_MISSING] = { "device-missing", AREA_DRIVER },
	[FINDING_DEVICE_CGROUP] = { "device-cgroup", AREA_DRIVER },
	[FINDING_DEVICE_DENIED] = { "device-denied", AREA_DRIVER },
	[FINDING_DEVICE_POLICY] = { "device-policy", AREA_DRIVER },
	[FINDING_DEVICE_FAILED] = { "device-failed", AREA_DRIVER,
				    .remedy = "`sudo dmesg | grep amdgpu` may say why; a reboot "
					      "resets the GPU." },

	[FINDING_KERNEL_TOO_OLD] = { "kernel-too-old", AREA_DRIVER,
				     .remedy = "Boot Linux 6.18.4 or later, or a kernel with the "
					       "fix, such as Ubuntu's OEM kernel from build 1018 "
					       "on. If amdgpu-dkms is installed, upgrade or remove "
					       "it, since it replaces the kernel's driver. On this "
					       "kernel, booting with `amdgpu.cwsr_enable=0` works "
					       "around it." },
	[FINDING_ROCM_TOO_OLD] = { "rocm-too-old", AREA_GPU_CODE,
				   .remedy = "Run `rocstrap install` for a current ROCm, and use "
					     "that in place of this one." },
	[FINDING_FIRMWARE_FAULTY] = { "firmware-faulty", AREA_DRIVER,
				      .remedy = "Upgrade linux-firmware (Fedora's "
						"amd-gpu-firmware, Debian's firmware-amd-graphics) "
						"to 20260110 or later, "
						"and upgrade or remove amdgpu-dkms-firmware if you "
						"have it. Then rebuild the initramfs and reboot." },
	[FINDING_APU_MEMORY] = { "apu-memory", AREA_DRIVER },
	[FINDING_GPU_FAULT] = { "gpu-fault", AREA_PLUGIN },
	[FINDING_RCCL_FIRMWARE] = { "rccl-firmware", AREA_DRIVER,
				    .remedy = SCRATCH_RECLAIM_REMEDY },
	[FINDING_RCCL_IPC] = { "rccl-ipc", AREA_DRIVER, .remedy = LEGACY_IPC_REMEDY },
	[FINDING_RCCL_FAILED] = { "rccl-failed", AREA_PLUGIN },
	[FINDING_MATHS_FAILED] = { "maths-failed", AREA_PLUGIN },
	[FINDING_IOMMU_TRANSLATES] = { "iommu-translates", AREA_DRIVER,
				       .remedy =
					       "Add `iommu=pt` to the kernel's command line, and "
					       "reboot. Until then, `export NCCL_P2P_DISABLE=1` "
					       "sends RCCL's data through the host, more slowly." },
	[FINDING_PCIE_ATOMICS] = { "pcie-atomics", AREA_DRIVER },
	[FINDING_RANK_BEYOND_GPUS] = { "rank-beyond-gpus", AREA_SETUP },

	[FINDING_MASK_HIDES_ALL] = { "mask-hides-all", AREA_GPU_CHOICE },
	[FINDING_MASK_TRUNCATED] = { "mask-truncated", AREA_GPU_CHOICE, .spares_xla = true },
	[FINDING_MASK_MALFORMED] = { "mask-malformed", AREA_GPU_CHOICE,
				     .remedy = "Remove the stray comma, or run `unset "
					       "ROCR_VISIBLE_DEVICES`." },
	[FINDING_MASK_STACKED] = { "mask-stacked", AREA_GPU_CHOICE },
	[FINDING_MASK_HIDES_BEST] = { "mask-hides-best", AREA_GPU_CHOICE,
				      .remedy = "unset ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES "
						"CUDA_VISIBLE_DEVICES  # then `rocstrap exec` "
						"picks" },
	[FINDING_GPU_REFUSED] = { "gpu-refused", AREA_GPU_CHOICE },
	[FINDING_GPU_UNKNOWN] = { "gpu-unknown", AREA_GPU_CHOICE,
				  .remedy =
					  "Upgrade rocstrap; until then the live probe decides." },
	[FINDING_GPU_MIXED] = { "gpu-mixed", AREA_GPU_CHOICE },

	[FINDING_OVERRIDE_MALFORMED] = { "override-malformed", AREA_GPU_CODE },
	[FINDING_OVERRIDE_UNKNOWN] = { "override-unknown", AREA_GPU_CODE },
	[FINDING_OVERRIDE_HARMFUL] = { "override-harmful", AREA_GPU_CODE },
	[FINDING_OVERRIDE_UNUSED] = { "override-unused", AREA_GPU_CODE, .spares_xla = true },
	[FINDING_OVERRIDE_ACTIVE] = { "override-active", AREA_GPU_CODE,
				      .remedy = "If results look wrong, compare them with the "
						"CPU's." },
	[FINDING_DEVICE_CODE_MISSING] = { "device-code-missing", AREA_GPU_CODE },

	[FINDING_ROCM_MISSING] = { "rocm-missing", AREA_LOADING, .remedy = "rocstrap install" },
	[FINDING_LIBRARY_MISSING] = { "library-missing", AREA_LOADING },
	[FINDING_LIBRARY_DAMAGED] = { "library-damaged", AREA_LOADING,
				      .remedy =
					      "If it is in rocstrap's store, `rocstrap verify` "
					      "prints the command that repairs it. Otherwise "
					      "reinstall its package, or run `rocstrap install`." },
	[FINDING_LIBRARY_VERSION] = { "library-version", AREA_LOADING },
	[FINDING_LIBRARY_FOREIGN] = { "library-foreign", AREA_LOADING },
	[FINDING_LIBRARY_DENIED] = { "library-denied", AREA_LOADING },
	[FINDING_LIBRARY_NOEXEC] = { "library-noexec", AREA_LOADING },
	[FINDING_LIBRARY_EXECSTACK] = { "library-execstack", AREA_LOADING },
	[FINDING_LIBRARY_BOUND] = { "library-bound", AREA_LOADING },
	[FINDING_LIBRARY_MIXED] = { "library-mixed", AREA_LOADING, .remedy = APPLY_VARIABLES },
	[FINDING_CLIENT_VARIABLE] = { "client-variable", AREA_LOADING },

	[FINDING_BITCODE_MISSING] = { "bitcode-missing", AREA_TOOLCHAIN,
				      .remedy = "Install the rocm-device-libs package, or run "
						"`rocstrap install`." },
	[FINDING_BITCODE_TOO_NEW] = { "bitcode-too-new", AREA_TOOLCHAIN, .spares_xla = true },
	[FINDING_LLD_MISSING] = { "lld-missing", AREA_TOOLCHAIN,
				  .remedy = "Install your distribution's lld package, or run "
					    "`rocstrap install`." },
	[FINDING_LLD_BROKEN] = { "lld-broken", AREA_TOOLCHAIN,
				 .remedy = "Mend that, or run `rocstrap install` for a ROCm with a "
					   "linker of its own.",
				 .spares_xla = true },
	[FINDING_LLD_TOO_OLD] = { "lld-too-old", AREA_TOOLCHAIN,
				  .remedy = "Run `rocstrap install`. If that linker is not the "
					    "ROCm's own, it is enough to install lld 15 or later.",
				  .spares_xla = true },
	[FINDING_LLD_FAILED] = { "lld-failed", AREA_TOOLCHAIN },

	[FINDING_SELECTION_INVALID] = { "selection-invalid", AREA_SETUP },
	[FINDING_PLUGIN_MISSING] = { "plugin-missing", AREA_SETUP },
	[FINDING_ROCM_MIXED] = { "rocm-mixed", AREA_SETUP, .remedy = MATCHING_PAIR_REMEDY },
	[FINDING_SDK_MIXED] = { "sdk-mixed", AREA_SETUP },
	[FINDING_BACKEND_CPU] = { "backend-cpu", AREA_SETUP },
	[FINDING_PATH_STALE] = { "path-stale", AREA_SETUP },
	[FINDING_VARIABLE_STRAY] = { "variable-stray", AREA_SETUP },
	[FINDING_CACHE_UNWRITABLE] = { "cache-unwritable", AREA_SETUP },
	[FINDING_MIOPEN_ASSEMBLY_MISSING] = { "miopen-assembly-missing", AREA_SETUP },
	[FINDING_ROCM_PATH_SHAPE] = { "rocm-path-shape", AREA_SETUP, .remedy = APPLY_VARIABLES },
	[FINDING_LLVM_SHARED] = { "llvm-shared", AREA_SETUP,
				  .remedy = "`rocstrap install` brings a ROCm whose LLVM is "
					    "private." },
	[FINDING_PROFILING_OFF] = { "profiling-off", AREA_SETUP },
	[FINDING_SHM_SMALL] = { "shm-small", AREA_SETUP,
				.remedy = "Start the container with `--shm-size=16g`, or with "
					  "`--ipc=host`." },
	[FINDING_PYTHON_MISMATCH] = { "python-mismatch", AREA_SETUP },
	[FINDING_PYTHON_INCOMPLETE] = { "python-incomplete", AREA_SETUP },
	[FINDING_PYTHON_NO_JAX] = { "python-no-jax", AREA_SETUP },
	[FINDING_PYTHON_NO_PLUGIN] = { "python-no-plugin", AREA_SETUP },
	[FINDING_PYTHON_HOOK] = { "python-hook", AREA_SETUP },
	[FINDING_PYTHON_LOADER] = { "python-loader", AREA_SETUP },
	[FINDING_PYTHON_MODULE] = { "python-module", AREA_SETUP },
	[FINDING_PYTHON_SECOND_HIP] = { "python-second-hip", AREA_SETUP,
					.remedy = "Keep the two in separate processes. Or replace "
						  "that package with its build for the CPU, or "
						  "with AMD's build that uses the rocm-sdk wheels, "
						  "which the hook shares." },
	[FINDING_PYTHON_NO_GPU] = { "python-no-gpu", AREA_SETUP },
	[FINDING_JAX_PLATFORMS] = { "jax-platforms", AREA_SETUP },
	[FINDING_TMPDIR_UNWRITABLE] = { "tmpdir-unwritable", AREA_SETUP,
					.remedy = "Set TMPDIR to a directory that you can write, "
						  "as in `export TMPDIR=\"$HOME\"`." },

	[FINDING_PROBE_WRONG_NUMBERS] = { "probe-wrong-numbers", AREA_PLUGIN,
					  .remedy = "Do not trust this set-up. Unset "
						    "HSA_OVERRIDE_GFX_VERSION if it is set, run "
						    "`rocstrap install`, and send `rocstrap doctor "
						    "--report` if it stays." },
	[FINDING_PROBE_TIMEOUT] = { "probe-timeout", AREA_PLUGIN },
	[FINDING_PROBE_CRASHED] = { "probe-crashed", AREA_PLUGIN },
	[FINDING_PROBE_FAILED] = { "probe-failed", AREA_PLUGIN },
	[FINDING_PROBE_LIBRARY_ERROR] = { "probe-library-error", AREA_PLUGIN,
					  .remedy = "Mend what these lines name; `rocstrap "
						    "install` brings a ROCm that has every part." },
	[FINDING_HIP_GRAPHS] = { "hip-graphs", AREA_PLUGIN },
	[FINDING_XLA_FLAG_UNKNOWN] = { "xla-flag-unknown", AREA_PLUGIN },
	[FINDING_OPTION_UNKNOWN] = { "option-unknown", AREA_PLUGIN },
	[FINDING_OUT_OF_MEMORY] = { "out-of-memory", AREA_PLUGIN },

	[FINDING_HOST_CALLBACK] = { "host-callback", AREA_PROGRAM },
	[FINDING_SOLVER_CALL] = { "solver-call", AREA_PROGRAM },
	[FINDING_CUSTOM_CALL] = { "custom-call", AREA_PROGRAM },
	[FINDING_DYNAMIC_SHAPES] = { "dynamic-shapes", AREA_PROGRAM },
	[FINDING_PARTITIONS] = { "partitions", AREA_PROGRAM },
	[FINDING_RANKS_UNEVEN] = { "ranks-uneven", AREA_PROGRAM },
	[FINDING_FOREIGN_DIALECT] = { "foreign-dialect", AREA_PROGRAM },
	[FINDING_OPERATION_UNKNOWN] = { "operation-unknown", AREA_PROGRAM },
	[FINDING_PROGRAM_UNSUPPORTED] = { "program-unsupported", AREA_PROGRAM },
	[FINDING_PROGRAM_MALFORMED] = { "program-malformed", AREA_PROGRAM },
	[FINDING_NEEDS_LIBRARY] = { "needs-library", AREA_PROGRAM },
	[FINDING_NEEDS_GPU] = { "needs-gpu", AREA_PROGRAM },
	[FINDING_OTHER_GPU] = { "other-gpu", AREA_PROGRAM },
};

const struct finding_kind *finding_kind(enum finding_id id)
{
	return &kinds[id];
}
