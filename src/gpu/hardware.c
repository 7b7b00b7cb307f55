#include "gpu/hardware.h"

#include "base/version.h"
#include "gpu/scan.h"

enum {
	SMALL_FILE_MAX = 64 << 10,
	LINK_PCIE = 2,
	LINK_NO_32_BIT_ATOMICS = 1 << 2,
	LINK_NO_64_BIT_ATOMICS = 1 << 3,
};

static int64_t read_number(const struct fs *fs, const char *path)
{
	uint64_t number;

	if (!text_to_u64(fs_read_word(fs, path), 0, &number) || number > INT64_MAX)
		return -1;
	return (int64_t)number;
}

/* Gives -1 for a count that is unknown, zero or absurd. */
static int64_t in_bytes(int64_t count, int64_t unit)
{
	return count > 0 && count <= INT64_MAX / unit ? count * unit : -1;
}

const char *hardware_device(const struct fs *fs, const rocstrap_gpu *gpu)
{
	const char *device;

	if (gpu->device || !gpu->render_node)
		return gpu->device;
	device = pool_printf(fs->pool, "/sys/class/drm/%s/device", path_name(gpu->render_node));
	return fs_is_directory(fs, device) ? device : NULL;
}

int64_t hardware_number(const struct fs *fs, const rocstrap_gpu *gpu, const char *file)
{
	const char *device = hardware_device(fs, gpu);

	return device ? read_number(fs, path_join(fs->pool, device, file)) : -1;
}

bool hardware_iommu_translates(const struct fs *fs, const rocstrap_gpu *gpu)
{
	const char *device = hardware_device(fs, gpu);
	const char *type;

	if (!device)
		return false;
	type = fs_read_word(fs, path_join(fs->pool, device, "iommu_group/type"));
	return type && text_matches(type, "DMA|DMA-FQ");
}

static bool is_gpu_node(const rocstrap_gpus *gpus, uint64_t node)
{
	FOR_EACH(gpu, gpus->list)
		if (gpu->node >= 0 && (uint64_t)gpu->node == node)
			return true;
	return false;
}

bool hardware_lacks_atomics(const struct fs *fs, const rocstrap_gpus *gpus, const rocstrap_gpu *gpu)
{
	const uint64_t no_atomics = LINK_NO_32_BIT_ATOMICS | LINK_NO_64_BIT_ATOMICS;
	const char *links;
	string_list names;

	if (!gpu->node_directory)
		return false;
	links = path_join(fs->pool, gpu->node_directory, "io_links");
	names = fs_list(fs, links, "[0-9]*");
	FOR_EACH(name, names) {
		const char *path = pool_printf(fs->pool, "%s/%s/properties", links, *name);
		const char *link = fs_read(fs, path, SMALL_FILE_MAX);

		if (!link || is_gpu_node(gpus, kfd_property(link, "node_to")))
			continue;
		/* The others lead to GPUs, and a partitioned machine has thousands of those. */
		return kfd_property(link, "type") == LINK_PCIE &&
		       (kfd_property(link, "flags") & no_atomics);
	}
	return false;
}

const char *hardware_kernel_release(const struct fs *fs)
{
	return fs_read_word(fs, "/proc/sys/kernel/osrelease");
}

bool hardware_has_amds_driver(const struct fs *fs)
{
	/* The kernel's own module states no version. */
	return fs_exists(fs, "/sys/module/amdgpu/version") || fs_exists(fs, "/sys/module/amdttm");
}

bool hardware_may_compute_in_pool(const struct fs *fs)
{
	const char *release = hardware_kernel_release(fs);

	/* The change was made for Linux 6.10, and backported to 6.9.9. */
	return !release || !version_before(release, "6.9.9") || hardware_has_amds_driver(fs);
}

int64_t hardware_ram(const struct fs *fs)
{
	const char *text = fs_read(fs, "/proc/meminfo", SMALL_FILE_MAX);

	return text ? in_bytes((int64_t)kfd_property(text, "MemTotal:"), 1024) : -1;
}

struct page_limit hardware_page_limit(const struct fs *fs)
{
	/* Another GPU's driver may have loaded ttm beside amdttm. */
	const char *module = fs_exists(fs, "/sys/module/amdttm") ? "amdttm" : "ttm";
	const char *path = pool_printf(fs->pool, "/sys/module/%s/parameters/pages_limit", module);

	return (struct page_limit){ module, in_bytes(read_number(fs, path), TTM_PAGE_BYTES) };
}
