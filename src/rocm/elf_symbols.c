#include "rocm/elf_symbols.h"

#include "base/file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
	SURVEYED_MAX = 256 << 20
};

/* Part of an object. It may lie at any alignment, so structs are copied out of it. */
struct span {
	const char *data;
	size_t size;
};

/* Empty unless all of it lies within `whole`. */
static struct span span_within(struct span whole, uint64_t offset, uint64_t size)
{
	if (offset > whole.size || size > whole.size - offset)
		return (struct span){ "", 0 };
	return (struct span){ whole.data + offset, size };
}

static bool copy_entry(struct span table, size_t index, void *entry, size_t entry_size)
{
	if (index >= table.size / entry_size)
		return false;
	memcpy(entry, table.data + index * entry_size, entry_size);
	return true;
}

/* Empty if the object is no ELF file. */
static struct span section_table(struct span object)
{
	Elf64_Ehdr header;

	if (!copy_entry(object, 0, &header, sizeof header))
		return (struct span){ "", 0 };
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return (struct span){ "", 0 };
	return span_within(object, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
}

static bool find_tables(struct span object, Elf64_Word type, struct span *symbols,
			struct span *names)
{
	struct span sections = section_table(object);
	Elf64_Shdr section;

	for (size_t i = 0; copy_entry(sections, i, &section, sizeof section); i++) {
		if (section.sh_type != type)
			continue;
		*symbols = span_within(object, section.sh_offset, section.sh_size);
		if (!copy_entry(sections, section.sh_link, &section, sizeof section))
			return false;
		*names = span_within(object, section.sh_offset, section.sh_size);
		/* A final NUL ends every name that starts within the table. */
		return names->size > 0 && names->data[names->size - 1] == '\0';
	}
	return false;
}

enum symbol_side {
	SYMBOLS_DEFINED,
	SYMBOLS_IMPORTED,
};

static elf_symbol_list read_table(struct pool *pool, struct span object, Elf64_Word type,
				  enum symbol_side wanted)
{
	elf_symbol_list found = { 0 };
	struct span symbols;
	struct span names;
	Elf64_Sym entry;

	if (!find_tables(object, type, &symbols, &names))
		return found;
	for (size_t i = 0; copy_entry(symbols, i, &entry, sizeof entry); i++) {
		enum symbol_side side =
			entry.st_shndx == SHN_UNDEF ? SYMBOLS_IMPORTED : SYMBOLS_DEFINED;

		if (side != wanted || entry.st_name >= names.size)
			continue;

		struct elf_symbol symbol = {
			.name = names.data + entry.st_name,
			.address = entry.st_value,
			.size = entry.st_size,
			.is_function = ELF64_ST_TYPE(entry.st_info) == STT_FUNC,
			.is_weak = ELF64_ST_BIND(entry.st_info) == STB_WEAK,
		};
		ARRAY_ADD(pool, &found, symbol);
	}
	return found;
}

elf_symbol_list elf_symbols(struct pool *pool, const void *object, size_t size)
{
	return read_table(pool, (struct span){ object, size }, SHT_DYNSYM, SYMBOLS_DEFINED);
}

int elf_survey(struct pool *pool, const char *path, struct elf_survey *survey, rocstrap_error **err)
{
	char *data;
	size_t size;

	*survey = (struct elf_survey){ 0 };
	if (file_read(pool, path, SURVEYED_MAX, &data, &size, err) < 0)
		return -1;

	struct span object = { data, size };
	elf_symbol_list defined = read_table(pool, object, SHT_SYMTAB, SYMBOLS_DEFINED);
	elf_symbol_list imported = read_table(pool, object, SHT_DYNSYM, SYMBOLS_IMPORTED);

	FOR_EACH(symbol, defined)
		if (symbol->is_function)
			ARRAY_ADD(pool, &survey->functions, *symbol);
	FOR_EACH(symbol, imported)
		list_add(pool, &survey->imports, symbol->name);
	return pool_check(pool, err);
}

#define AUTO_UNMAP __attribute__((cleanup(unmap_file)))

/* A plugin has hundreds of megabytes, of which only the tables are touched. Empty, with errno set,
 * if the file cannot be read. */
static struct span map_file(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return (struct span){ "", 0 };

	void *data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return (struct span){ "", 0 };
	return (struct span){ data, status.st_size };
}

static void unmap_file(struct span *file)
{
	if (file->size)
		munmap((void *)file->data, file->size);
}

static bool has_symbol(const elf_symbol_list *symbols, const char *name)
{
	FOR_EACH(symbol, *symbols)
		if (text_equal(symbol->name, name))
			return true;
	return false;
}

int elf_imports(struct pool *pool, const char *path, string_list *names, rocstrap_error **err)
{
	AUTO_UNMAP struct span object = map_file(path);

	*names = (string_list){ 0 };
	if (!object.size)
		return error_from_errno(err, errno, "cannot read %s", path);

	elf_symbol_list imported = read_table(pool, object, SHT_DYNSYM, SYMBOLS_IMPORTED);
	FOR_EACH(symbol, imported)
		list_add(pool, names, pool_strdup(pool, symbol->name));
	return pool_check(pool, err);
}

bool elf_exports(const char *path, const char *name)
{
	AUTO_UNMAP struct span object = map_file(path);
	AUTO_POOL(pool);
	elf_symbol_list symbols = elf_symbols(pool, object.data, object.size);

	return has_symbol(&symbols, name);
}

string_list elf_unmet_imports(struct pool *pool, const char *needer, const char *provider,
			      const char *patterns)
{
	AUTO_UNMAP struct span importer = map_file(needer);
	AUTO_UNMAP struct span exporter = map_file(provider);
	elf_symbol_list imported = read_table(pool, importer, SHT_DYNSYM, SYMBOLS_IMPORTED);
	elf_symbol_list defined = read_table(pool, exporter, SHT_DYNSYM, SYMBOLS_DEFINED);
	string_list unmet = { 0 };

	if (!defined.count)
		return unmet;
	FOR_EACH(symbol, imported) {
		if (symbol->is_weak || !text_matches(symbol->name, patterns))
			continue;
		if (!has_symbol(&defined, symbol->name))
			list_add(pool, &unmet, pool_strdup(pool, symbol->name));
	}
	return unmet;
}

/* Empty if there is none of that name, or if it takes no room in the file. */
static struct span find_section(struct span object, const char *name)
{
	const struct span none = { "", 0 };
	struct span sections = section_table(object);
	Elf64_Ehdr header;
	Elf64_Shdr section;

	if (!copy_entry(object, 0, &header, sizeof header))
		return none;
	if (!copy_entry(sections, header.e_shstrndx, &section, sizeof section))
		return none;

	struct span names = span_within(object, section.sh_offset, section.sh_size);
	for (size_t i = 0; copy_entry(sections, i, &section, sizeof section); i++) {
		struct span title = span_within(names, section.sh_name, strlen(name) + 1);

		if (section.sh_type == SHT_NOBITS || !title.size)
			continue;
		if (memcmp(title.data, name, title.size) == 0)
			return span_within(object, section.sh_offset, section.sh_size);
	}
	return none;
}

const char *elf_section_start(struct pool *pool, const char *path, const char *name, size_t limit,
			      size_t *size)
{
	AUTO_UNMAP struct span object = map_file(path);
	struct span section = find_section(object, name);
	size_t wanted = MIN(section.size, limit);
	char *copy = wanted ? pool_alloc(pool, wanted) : NULL;

	*size = copy ? wanted : 0;
	return copy ? memcpy(copy, section.data, wanted) : "";
}
