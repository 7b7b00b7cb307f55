/* What sysfs and procfs tell of a GPU's firmware, links and memory limits. A scan leaves most of
 * it unread, since `gpus` and `exec` must be quick. Nothing here fails: what cannot be read is
 * unknown. Results lie in the pool of `fs`. */
#pragma once

#include "gpu/gpus.h"

enum {
	TTM_PAGE_BYTES = 4096
};

/* The most RAM that the kernel's memory manager for GPUs, TTM, lends to them. */
struct page_limit {
	const char *module; /* "ttm", or "amdttm" in AMD's own build of the driver */
	int64_t bytes;      /* -1 if unknown */
};

/* The directory of the GPU's PCI device, or NULL. */
const char *hardware_device(const struct fs *fs, const rocstrap_gpu *gpu);
/* The decimal or 0x number in that file of the device, or -1. */
int64_t hardware_number(const struct fs *fs, const rocstrap_gpu *gpu, const char *file);
/* Whether the GPU's addresses pass through an IOMMU's translation. False if unknown. */
bool hardware_iommu_translates(const struct fs *fs, const rocstrap_gpu *gpu);
/* Whether KFD says that the PCIe link from one of `gpus` to the processor carries no atomics. */
bool hardware_lacks_atomics(const struct fs *fs, const rocstrap_gpus *gpus,
			    const rocstrap_gpu *gpu);

/* The kernel's release, as `uname -r` prints it, or NULL. */
const char *hardware_kernel_release(const struct fs *fs);
/* Whether amdgpu is AMD's own build, amdgpu-dkms, of which the kernel's release says nothing. */
bool hardware_has_amds_driver(const struct fs *fs);
/* False if the driver is known to be too old to let an integrated GPU compute in shared RAM. */
bool hardware_may_compute_in_pool(const struct fs *fs);
/* The bytes of RAM that the kernel has, or -1. */
int64_t hardware_ram(const struct fs *fs);
/* The limit, and the module that takes it as a parameter. */
struct page_limit hardware_page_limit(const struct fs *fs);
