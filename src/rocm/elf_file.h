/* What the loader reads from an ELF file, read without loading it. */
#pragma once

#include "base/fs.h"
#include "rocm/elf_symbols.h"

/* ELF's number for this processor, from <elf.h>. */
#if defined(__aarch64__)
#define OWN_MACHINE EM_AARCH64
#elif defined(__powerpc64__)
#define OWN_MACHINE EM_PPC64
#else
#define OWN_MACHINE EM_X86_64
#endif

struct elf_version_need {
	const char *library, *version;
};

struct elf_file {
	dev_t device;
	ino_t inode;
	bool foreign; /* for another machine or word size: the loader passes over such a file */
	bool denied;  /* this process may not open it: the loader passes over that too */
	bool no_default_directories;
	bool executable_stack; /* it asks for one, or is taken to */
	int x86_level;         /* the N of the x86-64-vN that it says it needs, or 0 */
	const char *soname, *rpath, *runpath, *interpreter;
	string_list needed, versions_defined;
	ARRAY(struct elf_version_need) versions_needed;
	uint64_t fingerprint; /* of its size and first page, where the build id lies */
};

/* Fills *elf, whose texts live in the pool of `fs`. Fails if the file cannot be opened, and with
 * ROCSTRAP_ERROR_FORMAT if it is truncated, foreign or no ELF file. */
int elf_read(const struct fs *fs, const char *path, struct elf_file *elf, rocstrap_error **err);
/* The highest N among the GLIBC_2.N that it needs, or 0. */
int elf_glibc_needed(const struct elf_file *elf);
/* The highest N among those that it defines, or 0. */
int elf_glibc_defined(const struct elf_file *elf);
