/* The symbols that an ELF object exports, whether it is a library on disk or GPU code in memory. */
#pragma once

#include "base/text.h"

struct elf_symbol {
	const char *name;
	uint64_t address; /* from where the object is loaded */
	uint64_t size;
	bool is_function;
	bool is_weak;
};

typedef ARRAY(struct elf_symbol) elf_symbol_list;

/* What the dynamic symbol table of a 64-bit object defines. The names point into `object`. The list
 * is empty if there is no such table, or if it is damaged. */
elf_symbol_list elf_symbols(struct pool *pool, const void *object, size_t size);
/* Whether the file defines `name` there. False if it cannot be read. */
bool elf_exports(const char *path, const char *name);
/* The names that the file imports there. Fails if it cannot be read. */
int elf_imports(struct pool *pool, const char *path, string_list *names, rocstrap_error **err);
/* The names that match `patterns`, that one file must import and that the other does not define.
 * Empty if either cannot be read, or if `provider` has no table of symbols. */
string_list elf_unmet_imports(struct pool *pool, const char *needer, const char *provider,
			      const char *patterns);
/* A copy of the first `limit` bytes of the file's section of that name. *size is 0 if it has none,
 * or cannot be read. */
const char *elf_section_start(struct pool *pool, const char *path, const char *name, size_t limit,
			      size_t *size);

struct elf_survey {
	elf_symbol_list functions; /* with those that are not exported; none if it is stripped */
	string_list imports;
};

/* Reads both of a library's symbol tables into the pool. One that is damaged counts as empty. Fails
 * if the file cannot be read, or is over 256 MiB. */
int elf_survey(struct pool *pool, const char *path, struct elf_survey *survey,
	       rocstrap_error **err);
