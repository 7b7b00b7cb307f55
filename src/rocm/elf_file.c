#include "rocm/elf_file.h"

#include "base/file.h"
#include "base/version.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

enum {
	PAGE = 4096,
	SEGMENTS_MAX = 256,
	ENTRIES_MAX = 4096, /* dynamic entries, and symbol versions */
	STRING_MAX = 64 << 10,
	ALL_STRINGS_MAX = 4 << 20,
	GLIBC_WITH_RELR = 36,
	GLIBC_MINOR_MAX = 999,
	PROPERTY_ALIGNMENT = 8,
	PROPERTIES_MAX = 64,
};

/* An older <elf.h> lacks these. */
#define SEGMENT_OF_PROPERTIES 0x6474e553U
#define PROPERTY_X86_ISA_NEEDED 0xc0008002U
#define NOTE_OF_PROPERTIES 5U

struct reader {
	struct pool *pool;
	int fd;
	uint64_t size;
	uint64_t strings;      /* where the string table starts in the file */
	uint64_t string_bytes; /* how much has been read for names */
	Elf64_Phdr *segments;
	size_t segment_count;
	const char *problem; /* the first one found; every read after it gives zeros */
};

static void refuse(struct reader *reader, const char *problem)
{
	if (!reader->problem)
		reader->problem = problem;
}

static bool lies_in_file(const struct reader *reader, uint64_t offset, uint64_t size)
{
	return offset <= reader->size && size <= reader->size - offset;
}

static bool read_at(struct reader *reader, void *data, size_t size, uint64_t offset)
{
	if (!lies_in_file(reader, offset, size))
		refuse(reader, "it is truncated");
	if (!reader->problem && file_read_at(reader->fd, data, size, offset) < 0)
		refuse(reader, "it is truncated");
	if (reader->problem)
		memset(data, 0, size);
	return !reader->problem;
}

/* Where in the file the byte lies that the loader maps at `address`. */
static uint64_t file_offset(struct reader *reader, uint64_t address)
{
	for (size_t i = 0; i < reader->segment_count; i++) {
		const Elf64_Phdr *segment = &reader->segments[i];

		if (segment->p_type != PT_LOAD || address < segment->p_vaddr)
			continue;
		if (address - segment->p_vaddr < segment->p_filesz)
			return address - segment->p_vaddr + segment->p_offset;
	}
	refuse(reader, "its dynamic section points outside the file");
	return 0;
}

/* A string's length is not stored, so ever larger pieces are read until one holds its end. */
static const char *read_string(struct reader *reader, uint64_t offset)
{
	if (offset >= reader->size)
		refuse(reader, "it is truncated");
	for (size_t wanted = 128; wanted <= STRING_MAX && !reader->problem; wanted *= 8) {
		size_t size = MIN(wanted, reader->size - offset);

		reader->string_bytes += size;
		if (reader->string_bytes > ALL_STRINGS_MAX)
			break;

		char *text = pool_alloc(reader->pool, size);
		if (!text)
			return "";
		if (read_at(reader, text, size, offset) && memchr(text, '\0', size))
			return text;
	}
	refuse(reader, "its names are too long");
	return "";
}

static const char *read_name(struct reader *reader, uint64_t index)
{
	return read_string(reader, reader->strings + index);
}

/* The entries form chains, which a damaged file can make endless. */
static void count_entry(struct reader *reader, size_t *count, const char *problem)
{
	(*count)++;
	if (*count > ENTRIES_MAX)
		refuse(reader, problem);
}

static void read_versions_needed(struct reader *reader, uint64_t offset, struct elf_file *elf)
{
	static const char too_many[] = "it needs too many symbol versions";
	Elf64_Verneed library;
	size_t count = 0;

	while (read_at(reader, &library, sizeof library, offset)) {
		struct elf_version_need need = { .library = read_name(reader, library.vn_file) };
		uint64_t at = offset + library.vn_aux;

		count_entry(reader, &count, too_many);
		for (size_t i = 0; i < library.vn_cnt; i++) {
			Elf64_Vernaux version;

			count_entry(reader, &count, too_many);
			if (!read_at(reader, &version, sizeof version, at))
				return;
			need.version = read_name(reader, version.vna_name);
			if (!(version.vna_flags & VER_FLG_WEAK))
				ARRAY_ADD(reader->pool, &elf->versions_needed, need);
			at += version.vna_next;
		}
		if (!library.vn_next)
			return;
		offset += library.vn_next;
	}
}

static void read_versions_defined(struct reader *reader, uint64_t offset, struct elf_file *elf)
{
	Elf64_Verdef version;
	size_t count = 0;

	while (read_at(reader, &version, sizeof version, offset)) {
		Elf64_Verdaux name;

		count_entry(reader, &count, "it defines too many symbol versions");
		if (!read_at(reader, &name, sizeof name, offset + version.vd_aux))
			return;
		list_add(reader->pool, &elf->versions_defined, read_name(reader, name.vda_name));
		if (!version.vd_next)
			return;
		offset += version.vd_next;
	}
}

static void read_dynamic_entry(struct reader *reader, const Elf64_Dyn *entry, struct elf_file *elf)
{
	uint64_t value = entry->d_un.d_val;

	switch (entry->d_tag) {
	case DT_NEEDED:
		list_add(reader->pool, &elf->needed, read_name(reader, value));
		break;
	case DT_SONAME:
		elf->soname = read_name(reader, value);
		break;
	case DT_RPATH:
		elf->rpath = read_name(reader, value);
		break;
	case DT_RUNPATH:
		elf->runpath = read_name(reader, value);
		break;
	case DT_FLAGS_1:
		elf->no_default_directories = value & DF_1_NODEFLIB;
		break;
	case DT_VERNEED:
		if (!elf->versions_needed.count)
			read_versions_needed(reader, file_offset(reader, value), elf);
		break;
	case DT_VERDEF:
		if (!elf->versions_defined.count)
			read_versions_defined(reader, file_offset(reader, value), elf);
		break;
	default:
		break;
	}
}

static void read_dynamic(struct reader *reader, const Elf64_Phdr *segment, struct elf_file *elf)
{
	size_t count = MIN(segment->p_filesz / sizeof(Elf64_Dyn), ENTRIES_MAX);
	/* The zeroed extra entry is a DT_NULL, in case the file lacks its own. */
	Elf64_Dyn *entries = pool_alloc(reader->pool, (count + 1) * sizeof *entries);

	if (!entries || !read_at(reader, entries, count * sizeof *entries, segment->p_offset))
		return;
	/* The string table's entry may come after those that refer to it. */
	for (const Elf64_Dyn *entry = entries; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_STRTAB)
			reader->strings = file_offset(reader, entry->d_un.d_ptr);
	for (const Elf64_Dyn *entry = entries; entry->d_tag != DT_NULL && !reader->problem; entry++)
		read_dynamic_entry(reader, entry, elf);
}

/* The segment holds one note, which lists properties. The levels are the bits of one of them. */
static void read_x86_level(struct reader *reader, const Elf64_Phdr *segment, struct elf_file *elf)
{
	struct {
		Elf64_Nhdr header;
		char owner[4];
	} note;
	struct {
		uint32_t type, size, value;
	} property;
	uint64_t at = sizeof note;

	/* The loader passes over a note that it cannot read. */
	if (segment->p_filesz < at || !lies_in_file(reader, segment->p_offset, segment->p_filesz))
		return;
	read_at(reader, &note, sizeof note, segment->p_offset);
	if (note.header.n_type != NOTE_OF_PROPERTIES)
		return;
	for (int i = 0; i < PROPERTIES_MAX && at + sizeof property <= segment->p_filesz; i++) {
		read_at(reader, &property, sizeof property, segment->p_offset + at);
		if (property.type == PROPERTY_X86_ISA_NEEDED && property.value)
			elf->x86_level = 32 - __builtin_clz(property.value);
		at += sizeof property.type + sizeof property.size;
		at += roundup((uint64_t)property.size, PROPERTY_ALIGNMENT);
	}
}

static void read_segments(struct reader *reader, const Elf64_Ehdr *header, struct elf_file *elf)
{
	size_t table_size = header->e_phnum * sizeof(Elf64_Phdr);
	const Elf64_Phdr *dynamic = NULL;

	if (header->e_phentsize != sizeof(Elf64_Phdr) || header->e_phnum > SEGMENTS_MAX) {
		refuse(reader, "its program headers are malformed");
		return;
	}
	reader->segments = pool_alloc(reader->pool, table_size);
	if (!reader->segments || !read_at(reader, reader->segments, table_size, header->e_phoff))
		return;
	reader->segment_count = header->e_phnum;
	/* On x86-64 the loader assumes the worst of a file that does not say. */
	elf->executable_stack = header->e_machine == EM_X86_64;
	for (size_t i = 0; i < reader->segment_count; i++) {
		const Elf64_Phdr *segment = &reader->segments[i];
		bool is_mapped = segment->p_type == PT_LOAD && segment->p_filesz;

		/* The loader would map it regardless, and die of SIGBUS on touching the missing
		 * part. */
		if (is_mapped && !lies_in_file(reader, segment->p_offset, segment->p_filesz))
			refuse(reader, "it is truncated");
		if (segment->p_type == PT_INTERP)
			elf->interpreter = read_string(reader, segment->p_offset);
		if (segment->p_type == PT_GNU_STACK)
			elf->executable_stack = segment->p_flags & PF_X;
		if (segment->p_type == SEGMENT_OF_PROPERTIES && header->e_machine == EM_X86_64)
			read_x86_level(reader, segment, elf);
		if (segment->p_type == PT_DYNAMIC)
			dynamic = segment;
	}
	if (dynamic)
		read_dynamic(reader, dynamic, elf);
}

static void read_from_header(struct reader *reader, const Elf64_Ehdr *header, struct elf_file *elf)
{
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) {
		refuse(reader, "it is not an ELF file");
	} else if (reader->size < sizeof *header) {
		refuse(reader, "it is truncated");
	} else if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != OWN_MACHINE) {
		elf->foreign = true;
		refuse(reader, "it was built for another kind of machine");
	} else if (header->e_type != ET_DYN && header->e_type != ET_EXEC) {
		refuse(reader, "it is neither a shared library nor a program");
	} else {
		read_segments(reader, header, elf);
	}
}

int elf_read(const struct fs *fs, const char *path, struct elf_file *elf, rocstrap_error **err)
{
	AUTO_CLOSE int fd = open(fs_host_path(fs, path), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct reader reader = { .pool = fs->pool, .fd = fd };
	union {
		char bytes[PAGE];
		Elf64_Ehdr header;
	} page = { { 0 } };
	struct stat status;

	*elf = (struct elf_file){ 0 };
	elf->denied = fd < 0 && errno == EACCES;
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_from_errno(err, errno, "cannot open %s", path);
	elf->device = status.st_dev;
	elf->inode = status.st_ino;
	reader.size = S_ISREG(status.st_mode) ? status.st_size : 0;
	read_at(&reader, page.bytes, MIN(reader.size, PAGE), 0);
	elf->fingerprint = text_hash(page.bytes, PAGE) ^ reader.size;
	read_from_header(&reader, &page.header, elf);
	if (pool_check(fs->pool, err) < 0)
		return -1;
	if (reader.problem)
		return error_set(err, FORMAT, "Reinstall the package that it came from.",
				 "%s cannot be loaded: %s", path, reader.problem);
	return 0;
}

/* The minor release of the glibc that introduced a symbol version; 0 for one that is not glibc's.
 */
static int glibc_minor_of(const char *version)
{
	const char *minor = text_after(version, "GLIBC_2.");

	if (minor)
		return version_major(minor);
	return text_equal(version, "GLIBC_ABI_DT_RELR") ? GLIBC_WITH_RELR : 0;
}

int elf_glibc_needed(const struct elf_file *elf)
{
	int most = 0;

	FOR_EACH(need, elf->versions_needed) {
		int minor = glibc_minor_of(need->version);

		most = MAX(most, minor);
	}
	return MIN(most, GLIBC_MINOR_MAX);
}

int elf_glibc_defined(const struct elf_file *elf)
{
	int most = 0;

	FOR_EACH(version, elf->versions_defined) {
		int minor = glibc_minor_of(*version);

		most = MAX(most, minor);
	}
	return MIN(most, GLIBC_MINOR_MAX);
}
