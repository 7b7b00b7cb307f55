/* How much memory a GPU that is part of the processor can really use. */
#include "gpu/hardware.h"
#include "gpu/scan.h"

/* An unknown limit, which is negative, limits nothing. */
static int64_t at_most(int64_t bytes, int64_t limit)
{
	return limit > 0 && limit < bytes ? limit : bytes;
}

static int64_t usable_memory(const struct fs *fs, const rocstrap_gpu *gpu)
{
	int64_t reserved = hardware_number(fs, gpu, "mem_info_vram_total");
	int64_t shared = hardware_number(fs, gpu, "mem_info_gtt_total");
	int64_t limit = hardware_page_limit(fs).bytes;
	int64_t bytes = gpu->memory_bytes;

	/* Without KFD, only the part that the BIOS reserves has been counted. */
	if (gpu->node < 0 && shared > bytes && hardware_may_compute_in_pool(fs))
		bytes = at_most(shared, limit);
	if (reserved < 0 || bytes == reserved)
		return bytes;
	if (bytes < reserved && bytes != limit)
		return bytes;
	/* KFD repeats TTM's limit, even if the shared pool or the RAM itself is smaller. */
	bytes = at_most(bytes, shared);
	return at_most(bytes, hardware_ram(fs));
}

void shared_memory_measure(const struct fs *fs, rocstrap_gpus *gpus)
{
	FOR_EACH(gpu, gpus->list)
		if (gpu->integrated > 0)
			gpu->memory_bytes = usable_memory(fs, gpu);
}
