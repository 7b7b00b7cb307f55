/* A file that an index offers: a wheel, or one of AMD's tarballs. */
#pragma once

#include "base/version.h"

#define SDK_CORE_PROJECT "rocm-sdk-core"
#define SDK_LIBRARIES_PROJECT "rocm-sdk-libraries"
#define SDK_DEVEL_PROJECT "rocm-sdk-devel"
/* A tarball's name goes on with a family of targets, or "multiarch". */
#define TARBALL_PREFIX "therock-dist-linux-"

struct wheel {
	/* What the file name says. */
	const char *filename;
	const char *name;         /* of the project, normalised */
	const char *version_text; /* with the local part */
	struct version version;
	const char *python_tag, *abi_tag, *platform_tag;
	bool tarball;
	int plugin_major; /* the ROCm major of a -pjrt wheel; 0 for any other */

	/* What the index, the lock or the download says. */
	const char *url;
	const char *sha256;     /* lower-case hex; NULL until known */
	uint64_t size;          /* 0 until known */
	const char *local_copy; /* where the whole file lies already, or NULL */
	bool yanked, has_metadata_file;

	/* For a plugin: the ROCm that it was built for. See built_for.h. */
	bool built_for_read, built_for_known;
	struct version built_for;
};

typedef ARRAY(struct wheel) wheel_list;
typedef ARRAY(struct wheel *) offer_list;

/* A project's name in lower case, with each run of "-_." as one '-'. */
const char *wheel_normalize(struct pool *pool, const char *name);

/* Fills in what the file name says, and leaves the rest of *wheel alone. False if it is not the
 * name of a wheel or of an SDK tarball. A name that passes is safe in a path and in HTML. */
bool wheel_parse_name(struct pool *pool, const char *filename, struct wheel *wheel);

/* The N of the glibc 2.N that it needs on x86-64 Linux, or -1 if it is for another platform. */
int wheel_glibc_floor(struct pool *pool, const struct wheel *wheel);

/* Whether it only reserves a name on an index, without being the real thing. */
bool wheel_is_placeholder(const struct wheel *wheel);

/* Sorts the newest first; among builds of one version, the most specific platform first. */
void wheel_sort(wheel_list *wheels);

/* Whether `text`, which may be NULL, is 64 lower-case hex digits. */
bool is_sha256(const char *text);
