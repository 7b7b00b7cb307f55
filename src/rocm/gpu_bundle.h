/* The GPU code that a library carries in its own file, as bundles of clang's. */
#pragma once

#include "base/text.h"

/* The targets, sorted and without their modes, of the bundle that `data` starts with. The start of
 * a large one is enough. Empty if the bundle serves every target, or if that cannot be told: it is
 * damaged, of an unknown version, or packed with zstd on a machine without libzstd.so.1. */
string_list gpu_bundle_targets(struct pool *pool, const void *data, size_t size);
/* The same for the library at `path`. Also empty if it holds no GPU code, or cannot be read. */
string_list gpu_targets_in_library(struct pool *pool, const char *path);
