/* What GPUs need in order to work together: RCCL's firmware, the IOMMU, PCIe atomics, memory that
 * processes can share, and a GPU for each of JAX's ranks. The live probe uses one GPU at a time, so
 * it shows none of this. */
#include "base/version.h"
#include "doctor/exam.h"
#include "gpu/hardware.h"
#include "group/launcher.h"

#include <inttypes.h>

#define MEC_FIRMWARE "fw_version/mec_fw_version"
/* Its HIP is 6.4.43484, the oldest that RCCL trusts to reclaim scratch memory. */
#define FIRST_ROCM_TO_RECLAIM "6.4.2"

enum {
	COMMAND_LINE_MAX = 64 << 10
};

/* The oldest firmware of the compute engine, MEC, that RCCL accepts; 0 if it accepts any. */
static int64_t firmware_floor(const rocstrap_gpu *gpu)
{
	if (text_equal(gpu->effective_gfx, "gfx942"))
		return 177;
	if (text_equal(gpu->effective_gfx, "gfx950"))
		return 24;
	return 0;
}

/* Why RCCL would want HSA_NO_SCRATCH_RECLAIM=1 for this GPU, or NULL. */
static const char *objection_of_rccl(const struct exam *exam, const rocstrap_gpu *gpu)
{
	const char *label = gpu_label(exam->pool, gpu);
	const char *release = exam->rocm->version;
	int64_t floor = firmware_floor(gpu);
	int64_t firmware;

	if (!floor)
		return NULL;
	firmware = hardware_number(&exam->fs, gpu, MEC_FIRMWARE);
	/* RCCL reads the device's file, and never KFD's copy of the number. */
	if (firmware < 0 && gpu->firmware && hardware_device(&exam->fs, gpu))
		return pool_printf(exam->pool,
				   "the firmware's version of %s cannot be read from " MEC_FIRMWARE
				   " in sysfs",
				   label);
	if (firmware < 0)
		firmware = gpu->firmware;
	if (firmware > 0 && firmware < floor)
		return pool_printf(exam->pool,
				   "%s has MEC firmware %" PRId64 ", which is older than %" PRId64,
				   label, firmware, floor);
	if (release && version_at_start(release).parts > 1 &&
	    version_before(release, FIRST_ROCM_TO_RECLAIM))
		return pool_printf(exam->pool, "%s is used with ROCm %s, which is older than %s",
				   label, release, FIRST_ROCM_TO_RECLAIM);
	return NULL;
}

static bool has_rccl(const struct exam *exam)
{
	return exam->rocm && rocm_component(exam->rocm, "rccl");
}

static void check_scratch_reclaim(struct exam *exam)
{
	if (!has_rccl(exam))
		return;
	/* RCCL takes no other spelling. */
	if (text_equal(context_variable(exam->ctx, "HSA_NO_SCRATCH_RECLAIM"), "1"))
		return;
	FOR_EACH(gpu, exam->visible) {
		const char *objection = objection_of_rccl(exam, *gpu);

		if (!objection)
			continue;
		exam_report(exam, FINDING_RCCL_FIRMWARE, ROCSTRAP_WARNING, NULL,
			    "%s, so without HSA_NO_SCRATCH_RECLAIM=1 RCCL refuses to start, or in "
			    "some releases runs slowly",
			    objection);
		return;
	}
}

static bool booted_with(const struct exam *exam, const char *word)
{
	const char *line = fs_read(&exam->fs, "/proc/cmdline", COMMAND_LINE_MAX);
	string_list words = text_split(exam->pool, line, BLANKS);

	return list_has(&words, word);
}

static bool rccl_goes_through_host(const struct exam *exam)
{
	return text_equal(context_variable(exam->ctx, "NCCL_P2P_DISABLE"), "1");
}

static void check_iommu(struct exam *exam)
{
	string_list translated = { 0 };
	const char *remedy = NULL;
	const char *which;

	FOR_EACH(gpu, exam->visible)
		if ((*gpu)->integrated <= 0 && hardware_iommu_translates(&exam->fs, *gpu))
			list_add(exam->pool, &translated, gpu_label(exam->pool, *gpu));
	if (!translated.count)
		return;
	which = pool_printf(exam->pool, "%s%s", translated.items[0],
			    translated.count > 1 ? " and others" : "");
	if (rccl_goes_through_host(exam)) {
		exam_report(
			exam, FINDING_IOMMU_TRANSLATES, ROCSTRAP_NOTE,
			"If a copy between GPUs hangs, boot with `iommu=pt`.",
			"the IOMMU translates the addresses of %s; NCCL_P2P_DISABLE=1 spares RCCL, "
			"but not the copies that XLA itself makes between GPUs",
			which);
		return;
	}
	if (booted_with(exam, "iommu=pt"))
		remedy = "The kernel has `iommu=pt`, and translates all the same, as it does for "
			 "external ports and encrypted memory. Run `export NCCL_P2P_DISABLE=1`, "
			 "which sends RCCL's data through the host, more slowly.";
	exam_report(exam, FINDING_IOMMU_TRANSLATES, ROCSTRAP_WARNING, remedy,
		    "the IOMMU translates the addresses of %s, so transfers between GPUs can hang",
		    which);
}

/* Releases from 7.1 on changed their default several times, so only the variable tells there. */
static bool defaults_to_legacy_ipc(const char *release)
{
	return release && !version_before(release, "6.3") && version_before(release, "7.1") &&
	       version_at_start(release).parts > 1;
}

/* RCCL maps another process's GPU memory through HSA. Its legacy way needs requests that only AMD's
 * own build of the driver has. */
static void check_ipc(struct exam *exam, bool among_ranks)
{
	const char *setting = context_variable(exam->ctx, "HSA_ENABLE_IPC_MODE_LEGACY");
	const char *cause = "HSA_ENABLE_IPC_MODE_LEGACY=1 asks for";
	int severity = ROCSTRAP_WARNING;

	if (!has_rccl(exam) || rccl_goes_through_host(exam) || text_equal(setting, "0"))
		return;
	if (hardware_has_amds_driver(&exam->fs))
		return;
	if (!text_equal(setting, "1")) {
		if (!defaults_to_legacy_ipc(exam->rocm->version))
			return;
		cause = pool_printf(exam->pool, "ROCm %s defaults to", exam->rocm->version);
		severity = among_ranks ? ROCSTRAP_WARNING : ROCSTRAP_NOTE;
	}
	exam_report(exam, FINDING_RCCL_IPC, severity, NULL,
		    "%s a way of sharing GPU memory that the kernel's own amdgpu driver lacks, so "
		    "RCCL can fail between the processes of one machine",
		    cause);
}

static const char *remedy_for_atomics(const struct exam *exam, const gpu_selection *sound)
{
	const char *move =
		"Use slots that are wired to the processor, not to the chipset. In a "
		"virtual machine, the host must pass PCIe atomics on; QEMU does from 8.1 on, if "
		"it is given the GPU's function alone, without the audio.";
	variable_list masks = { 0 };
	string_list settings = { 0 };

	if (!sound->count)
		return move;
	variables_for_gpus(exam->ctx, exam->pool, sound, &masks);
	FOR_EACH(mask, masks)
		list_addf(exam->pool, &settings, "%s=%s", mask->name, mask->value);
	return pool_printf(exam->pool, "%s Until then, `export %s` keeps to the other GPUs.", move,
			   list_join(exam->pool, &settings, " "));
}

static void check_atomics(struct exam *exam, bool may_use_rccl)
{
	const char *effect = "RCCL's first collective there can fail";
	gpu_selection sound = { 0 };
	string_list lacking = { 0 };

	FOR_EACH(gpu, exam->visible) {
		if ((*gpu)->integrated > 0)
			continue;
		if (hardware_lacks_atomics(&exam->fs, exam->gpus, *gpu))
			list_add(exam->pool, &lacking, gpu_label(exam->pool, *gpu));
		else
			ARRAY_ADD(exam->pool, &sound, *gpu);
	}
	if (!lacking.count)
		return;
	if (!may_use_rccl)
		effect = "HIP refuses kernels that print or assert, as a custom call's may";
	exam_report(exam, FINDING_PCIE_ATOMICS, may_use_rccl ? ROCSTRAP_WARNING : ROCSTRAP_NOTE,
		    remedy_for_atomics(exam, &sound),
		    "there are no PCIe atomics between the processor and %s, so %s",
		    list_join(exam->pool, &lacking, ", "), effect);
}

/* The variable from which jax.distributed takes its devices' numbers, or NULL. */
static const char *local_rank_variable(const rocstrap_context *ctx)
{
	if (context_variable(ctx, "JAX_LOCAL_DEVICE_IDS"))
		return "JAX_LOCAL_DEVICE_IDS";
	if (context_variable(ctx, "OMPI_COMM_WORLD_LOCAL_RANK"))
		return "OMPI_COMM_WORLD_LOCAL_RANK";
	/* A batch script has SLURM_LOCALID too, but no step. */
	return context_variable(ctx, "SLURM_STEP_NODELIST") ? "SLURM_LOCALID" : NULL;
}

/* Of a list such as "0,1"; 0 if it has none. */
static uint64_t highest_number(struct pool *pool, const char *list)
{
	string_list items = text_split(pool, list, LIST_SEPARATORS);
	uint64_t highest = 0;
	uint64_t number;

	FOR_EACH(item, items)
		if (text_to_u64(*item, 10, &number) && number > highest)
			highest = number;
	return highest;
}

void check_local_rank(struct exam *exam)
{
	const char *variable = local_rank_variable(exam->ctx);
	/* rocstrap's own ranks share the GPUs out by themselves, so only JAX is in danger. */
	int severity = exam->findings->python ? ROCSTRAP_WARNING : ROCSTRAP_NOTE;
	string_list devices = { 0 };
	const char *remedy;
	uint64_t rank;

	if (!variable || !exam->visible.count)
		return;
	rank = highest_number(exam->pool, context_variable(exam->ctx, variable));
	if (rank < exam->visible.count)
		return;
	for (size_t i = 0; i < exam->visible.count; i++)
		list_addf(exam->pool, &devices, "%zu", i);
	remedy = pool_printf(
		exam->pool,
		"If each task has GPUs of its own, run `export JAX_LOCAL_DEVICE_IDS=%s`, "
		"or pass local_device_ids to jax.distributed.initialize(). Otherwise "
		"start no more tasks on a machine than it has GPUs.",
		list_join(exam->pool, &devices, ","));
	exam_report(exam, FINDING_RANK_BEYOND_GPUS, severity, remedy,
		    "%s gives %" PRIu64
		    ", so jax.distributed.initialize() would take the GPU of that "
		    "number, and the last that this task sees is number %zu",
		    variable, rank, exam->visible.count - 1);
}

static bool sees_several_cards(const struct exam *exam)
{
	size_t cards = 0;

	/* An MI300A is integrated, and has a floor. */
	FOR_EACH(gpu, exam->visible)
		if ((*gpu)->integrated <= 0 || firmware_floor(*gpu))
			cards++;
	return cards > 1;
}

static bool is_among_ranks(const struct exam *exam)
{
	struct launcher launcher;

	if (launcher_read(exam->ctx, exam->pool, &launcher, NULL) < 0)
		return false;
	return launcher.name && launcher.ranks != 1;
}

bool exam_may_use_rccl(const struct exam *exam)
{
	return sees_several_cards(exam) || is_among_ranks(exam);
}

void check_collectives(struct exam *exam)
{
	bool may_use_rccl = exam_may_use_rccl(exam);

	if (may_use_rccl) {
		check_scratch_reclaim(exam);
		check_iommu(exam);
		check_ipc(exam, is_among_ranks(exam));
	}
	check_atomics(exam, may_use_rccl);
}
