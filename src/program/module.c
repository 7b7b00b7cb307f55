#include "program/module.h"

#include "program/scanner.h"

/* A name that means nothing to XLA. It is as long as the real one, so that no offset or position
 * changes. */
#define IGNORED_ATTRIBUTE "mhlo.layout_gone"

_Static_assert(sizeof IGNORED_ATTRIBUTE == sizeof LAYOUT_ATTRIBUTE,
	       "one name replaces the other in place");

bool module_is_bytecode(const void *data, size_t size)
{
	return size >= 4 && memcmp(data, "ML\xefR", 4) == 0;
}

/* Past the last place where one of our attributes may be named. Most programs have them on their
 * first lines. */
static const char *end_of_interest(const char *text, size_t size)
{
	static const char *const names[] = { REPLICAS_ATTRIBUTE, PARTITIONS_ATTRIBUTE,
					     LAYOUT_ATTRIBUTE };
	const char *end = text;

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		size_t length = strlen(names[i]);
		const char *found = memmem(end, text + size - end, names[i], length);

		while (found) {
			end = found + length;
			found = memmem(end, text + size - end, names[i], length);
		}
	}
	return end;
}

static void read_count(struct scanner *scanner, size_t *count)
{
	int64_t number;

	if (!*count && scanner_take_number(scanner, &number))
		*count = number;
}

static void read_text(struct pool *pool, const char *text, size_t size, struct module *module)
{
	const char *end = end_of_interest(text, size);
	struct scanner scanner = { text, text + size };

	while (scanner.at < end) {
		struct scanner name = scanner_next(&scanner);

		if (!scanner_take(&scanner, "="))
			continue;
		if (scanner_at(&name, "\"") && name.end - name.at > 2)
			name = (struct scanner){ name.at + 1, name.end - 1 };
		if (token_is(name, REPLICAS_ATTRIBUTE))
			read_count(&scanner, &module->replicas);
		else if (token_is(name, PARTITIONS_ATTRIBUTE))
			read_count(&scanner, &module->partitions);
		else if (token_is(name, LAYOUT_ATTRIBUTE))
			ARRAY_ADD(pool, &module->layouts, (size_t)(name.at - text));
	}
}

void module_read(struct pool *pool, const void *data, size_t size, struct module *module)
{
	*module = (struct module){ 0 };
	if (module_is_bytecode(data, size))
		module_read_bytecode(pool, data, size, module);
	else
		read_text(pool, data, size, module);
}

/* Text for Shardy defines a mesh, and bytecode has the dialect among its strings. */
bool module_is_for_gspmd(const void *data, size_t size)
{
	static const char dialect[] = "\0sdy";

	if (!memmem(data, size, "mhlo.sharding", strlen("mhlo.sharding")))
		return false;
	if (memmem(data, size, "sdy.mesh", strlen("sdy.mesh")))
		return false;
	return !memmem(data, size, dialect, sizeof dialect);
}

/* A layout changes no value, only where the device keeps it. But XLA takes any buffer of the right
 * size as if it had the layout that the program names, and our buffers are row-major. */
const void *module_without_layouts(struct pool *pool, const struct module *module, const void *data,
				   size_t size)
{
	char *copy;

	if (!module->layouts.count)
		return data;
	copy = pool_alloc(pool, size);
	if (!copy)
		return NULL;
	memcpy(copy, data, size);
	FOR_EACH(offset, module->layouts)
		memcpy(copy + *offset, IGNORED_ATTRIBUTE, sizeof IGNORED_ATTRIBUTE - 1);
	return copy;
}
