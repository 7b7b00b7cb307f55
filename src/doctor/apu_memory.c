/* Whether an integrated GPU can use most of the machine's memory. It computes either in the part
 * that the BIOS reserves for it, or in the pool of RAM that the kernel lends, and never in both. */
#include "doctor/exam.h"
#include "gpu/hardware.h"

#include <inttypes.h>

#define GIB ((double)(1 << 30))

/* In bytes. */
struct apu_memory {
	int64_t usable;
	int64_t ram;      /* the kernel's, which leaves out the reserve */
	int64_t reserved; /* 0 if there is none, or if it is unknown */
	int64_t pool;     /* -1 if unknown */
	struct page_limit limit;
};

static struct apu_memory measure(const struct fs *fs, const rocstrap_gpu *gpu)
{
	int64_t reserved = hardware_number(fs, gpu, "mem_info_vram_total");
	struct apu_memory memory = {
		.usable = gpu->memory_bytes,
		.ram = hardware_ram(fs),
		.pool = hardware_number(fs, gpu, "mem_info_gtt_total"),
		.limit = hardware_page_limit(fs),
	};

	/* The MI300As of a machine have no reserve, and divide the limit among themselves. */
	if (text_equal(gpu->gfx, "gfx942"))
		memory.usable = memory.limit.bytes;
	else if (reserved > 0 && memory.ram > 0 && reserved <= INT64_MAX - memory.ram)
		memory.reserved = reserved;
	return memory;
}

/* Whether the driver is from before Linux 6.10, and offers the reserve however large the pool. */
static bool is_confined_to_reserve(const struct fs *fs, const struct apu_memory *memory)
{
	if (memory->usable != memory->reserved)
		return false;
	return memory->pool > memory->reserved || !hardware_may_compute_in_pool(fs);
}

/* The steps that make the pool three quarters of the memory. */
static const char *enlarge_pool(struct pool *pool, const struct apu_memory *memory)
{
	bool reserve_is_large = memory->reserved > memory->ram / 8;
	int64_t at_hand = reserve_is_large ? memory->ram + memory->reserved : memory->ram;
	int64_t wanted = at_hand / 4 * 3;
	string_list steps = { 0 };

	if (reserve_is_large)
		list_add(pool, &steps, "set the GPU's memory in the BIOS to its smallest");
	if (memory->limit.bytes < wanted)
		list_addf(pool, &steps,
			  "add `%s.pages_limit=%" PRId64 "` to the kernel's command line",
			  memory->limit.module, wanted / TTM_PAGE_BYTES);
	else
		wanted = memory->limit.bytes < at_hand ? memory->limit.bytes : at_hand;
	/* It caps the pool too, and only root can read whether it is set. */
	list_add(pool, &steps, "remove any setting of amdgpu's gttsize");
	return pool_printf(pool, "%s, and reboot. That allows %.1f GiB.",
			   list_join(pool, &steps, ", "), (double)wanted / GIB);
}

/* Linux always took the pool from 6.10 to about 6.15, and since then takes the larger. */
static void report_unused_reserve(struct exam *exam, const char *target,
				  const struct apu_memory *memory)
{
	const char *to_use_reserve = "boot Linux 6.16.9 or later";
	const char *remedy;

	if (memory->pool > memory->reserved)
		to_use_reserve = "remove the settings of pages_limit and gttsize, and boot Linux "
				 "6.16.9 or later";
	remedy = pool_printf(exam->pool, "To compute in the reserve, %s. Or %s", to_use_reserve,
			     enlarge_pool(exam->pool, memory));
	exam_report(exam, FINDING_APU_MEMORY, ROCSTRAP_NOTE, remedy,
		    "the integrated %s can use only %.1f GiB, since it computes in shared RAM and "
		    "not in the %.1f GiB that the BIOS reserves for it",
		    target, (double)memory->usable / GIB, (double)memory->reserved / GIB);
}

static void report_small_share(struct exam *exam, const char *target,
			       const struct apu_memory *memory)
{
	const char *steps =
		"boot Linux 6.10 or later, which lets the GPU compute in shared RAM, or "
		"reserve more for it in the BIOS. If amdgpu-dkms is installed, upgrade or remove "
		"it, "
		"since it replaces the kernel's driver.";

	if (!is_confined_to_reserve(&exam->fs, memory))
		steps = enlarge_pool(exam->pool, memory);
	exam_report(exam, FINDING_APU_MEMORY, ROCSTRAP_NOTE,
		    pool_printf(exam->pool, "If programs need more, %s", steps),
		    "the integrated %s can use only %.1f GiB, and the machine has %.1f GiB of RAM",
		    target, (double)memory->usable / GIB,
		    (double)(memory->ram + memory->reserved) / GIB);
}

void check_apu_memory(struct exam *exam)
{
	const rocstrap_gpu *gpu = exam->visible.count ? exam->visible.items[0] : NULL;
	struct apu_memory memory;
	const char *target;

	/* Beside a card, an integrated GPU only drives the display. */
	if (!gpu || gpu->integrated <= 0 || exam_any_good_card(exam, &exam->visible))
		return;
	memory = measure(&exam->fs, gpu);
	if (memory.usable <= 0 || memory.ram <= 0)
		return;
	target = gpu->gfx ? gpu->gfx : "GPU";
	/* The kernel lends half of the RAM by default. Much more is somebody's own choice. */
	if (memory.usable >= (memory.ram + memory.reserved) / 5 * 3)
		return;
	if (memory.usable < memory.reserved)
		report_unused_reserve(exam, target, &memory);
	else
		report_small_share(exam, target, &memory);
}
