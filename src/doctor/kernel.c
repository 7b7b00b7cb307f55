/* Whether the kernel and the firmware suit the GPUs and the ROCm. */
#include "base/mapping.h"
#include "base/version.h"
#include "doctor/exam.h"
#include "gpu/hardware.h"

enum {
	HSA_LIBRARY_MAX = 256 << 20,
	FAULTY_MES_FIRMWARE = 0x83,
	FIRST_NIGHTLY_WITH_HALO_FIX = 20251219,
};

/* ROCm had two lines of releases side by side. The fix came with 7.2 in one, and 7.11 in the other.
 */
static bool rocm_lacks_halo_fix(const char *release)
{
	struct version version = version_at_start(release);

	/* A bare "7" may be on either side. */
	if (version.parts == 0 || (version.parts == 1 && version.release[0] == 7))
		return false;
	if (version_before(release, "7.2"))
		return true;
	if (version_before(release, "7.9"))
		return false;
	if (version_before(release, "7.11"))
		return true;
	return version_before(release, "7.12") && version.stage == STAGE_ALPHA &&
	       version.stage_number < FIRST_NIGHTLY_WITH_HALO_FIX;
}

/* Distributions backport the fix, with which HSA reads that property from KFD. */
static bool hsa_reads_wave_save_size(const struct exam *exam)
{
	static const char property[] = "cwsr_size";
	const struct rocm_component *hsa = rocm_component(exam->rocm, "hsa");
	struct fs fs = exam_rocm_fs(exam);
	mapping_list owner = { 0 };
	struct mapping *library;
	bool reads;

	if (!hsa)
		return false;
	if (mapping_open(exam->pool, &owner, fs_host_path(&fs, hsa->path), HSA_LIBRARY_MAX,
			 &library, NULL) < 0)
		return false;
	reads = memmem(library->data, library->size, property, sizeof property) != NULL;
	mapping_list_cut(&owner, 0);
	return reads;
}

/* The kernel and ROCm both once counted too few registers for gfx1151, and so kept too little room
 * for a wave that is put aside. Vendors backport the fix, so the kernel's release says nothing. */
static void check_halo_kernel(struct exam *exam, const rocstrap_gpu *gpu)
{
	const char *release = hardware_kernel_release(&exam->fs);
	const char *saves_waves =
		fs_read_word(&exam->fs, "/sys/module/amdgpu/parameters/cwsr_enable");
	const char *effect = "programs can crash or hang";
	int severity = ROCSTRAP_WARNING;
	const char *remedy = NULL;

	if (gpu->states_wave_save_size)
		return;
	if (text_equal(saves_waves, "0")) {
		effect = "amdgpu.cwsr_enable=0 works around that";
		severity = ROCSTRAP_NOTE;
	}
	if (!version_before(release, "6.18.4") && hardware_has_amds_driver(&exam->fs))
		remedy = "Linux has the fix from 6.18.4 on, but amdgpu-dkms has replaced this "
			 "kernel's driver. Upgrade or remove that package, and reboot.";
	exam_report(exam, FINDING_KERNEL_TOO_OLD, severity, remedy,
		    "the amdgpu driver of this kernel (%s) lacks the fix for the register "
		    "count of %s, since it shows no cwsr_size; %s",
		    release ? release : "release unknown", gpu_label(exam->pool, gpu), effect);
}

static void check_halo_rocm(struct exam *exam, const rocstrap_gpu *gpu)
{
	if (!exam->rocm || !rocm_lacks_halo_fix(exam->rocm->version))
		return;
	if (hsa_reads_wave_save_size(exam))
		return;
	exam_report(exam, FINDING_ROCM_TOO_OLD, ROCSTRAP_WARNING, NULL,
		    "ROCm %s has the wrong register count for %s, so programs can crash, "
		    "above all on a kernel that has the right one; ROCm 7.2 and 7.11 have "
		    "the fix, and 7.9 and 7.10 do not",
		    exam->rocm->version, gpu_label(exam->pool, gpu));
}

static void check_scheduler_firmware(struct exam *exam, const rocstrap_gpu *gpu)
{
	if (hardware_number(&exam->fs, gpu, "fw_version/mes_fw_version") != FAULTY_MES_FIRMWARE)
		return;
	exam_report(exam, FINDING_FIRMWARE_FAULTY, ROCSTRAP_WARNING, NULL,
		    "%s runs MES firmware %#x, which AMD withdrew because it causes memory access "
		    "faults and hangs",
		    gpu_label(exam->pool, gpu), FAULTY_MES_FIRMWARE);
}

void check_kernel(struct exam *exam)
{
	FOR_EACH(visible, exam->visible) {
		const rocstrap_gpu *gpu = *visible;

		if (text_equal(gpu->gfx, "gfx1151")) {
			check_halo_kernel(exam, gpu);
			check_halo_rocm(exam, gpu);
		}
		if (text_equal(gpu->gfx, "gfx1150") || text_equal(gpu->gfx, "gfx1151"))
			check_scheduler_firmware(exam, gpu);
	}
}
