/* Binding by name. Each slot looks up its name and each of its endings, so the time is in
 * proportion to the number of slots, however many keys there are. */
#include "program/binding_slots.h"

#include <stdlib.h>

/* The inputs that have a name, and all the slots, each sorted by name. */
struct lookup {
	input_refs inputs;
	slot_list slots;
};

/* The name that consists of the first `stem_length` bytes of `stem`, and then `ending`. */
struct spliced_name {
	const char *stem;
	size_t stem_length;
	const char *ending;
};

static int by_slot_name(const void *left, const void *right)
{
	const struct slot *a = *(const struct slot *const *)left;
	const struct slot *b = *(const struct slot *const *)right;

	return strcmp(a->name, b->name);
}

static int compare_with_slot(const void *key, const void *item)
{
	const struct spliced_name *name = key;
	const struct slot *slot = *(const struct slot *const *)item;
	int order = strncmp(name->stem, slot->name, name->stem_length);

	if (order)
		return order;
	return strcmp(name->ending, slot->name + name->stem_length);
}

static int by_name(const void *left, const void *right)
{
	const struct input *a = *(const struct input *const *)left;
	const struct input *b = *(const struct input *const *)right;
	int order = strcmp(a->name, b->name);

	if (order)
		return order;
	return a < b ? -1 : 1;
}

/* The index of the first input whose name is not before `name`. */
static size_t first_from(const input_refs *sorted, const char *name)
{
	size_t low = 0;
	size_t high = sorted->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(sorted->items[middle]->name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool is_below(const char *name, const char *prefix)
{
	const char *rest = text_after(name, prefix);

	return rest && *rest == '.';
}

/* `ending` is the input's name, and an ending of the slot's. */
static bool serves(const struct input *input, const struct slot *slot, const char *ending)
{
	if (input->role == INPUT_NAMED)
		return ending == slot->name;
	return !input->prefix || is_below(slot->name, input->prefix);
}

static int take(struct pool *pool, struct slot *slot, const struct input *input,
		rocstrap_error **err)
{
	const struct input *earlier = slot->input;

	if (!earlier) {
		slot->input = input;
		return 0;
	}
	/* A file may have both "fc.bias" and "bias". The longer came first, and says more. */
	if (earlier->file == input->file && !text_equal(earlier->name, input->name))
		return 0;
	if (slot->dropped || slot->given)
		return 0;
	return error_set(err, ARGUMENT,
			 "Leave one of them out, or keep a file to one argument with PREFIX=FILE.",
			 "the parameter %s is bound twice: by %s, and by %s", slot->parameter->name,
			 input_label(pool, earlier), input_label(pool, input));
}

/* The ending that follows the next dot, or NULL. */
static const char *shorter_ending(const char *ending)
{
	const char *dot = strchr(ending, '.');

	return dot ? dot + 1 : NULL;
}

/* The key "bias" is the value of "0.bias". If its file lacks "fc.bias", it must not pass for the
 * value of "0.fc.bias" as well. */
static bool belongs_further_out(const struct input *input, const struct slot *slot,
				const char *ending, const slot_list *sorted)
{
	for (const char *rest = slot->name; rest != ending; rest = shorter_ending(rest)) {
		struct spliced_name name = { slot->name, (size_t)(rest - slot->name), ending };
		struct slot **outer = bsearch(&name, sorted->items, sorted->count,
					      sizeof(struct slot *), compare_with_slot);

		if (outer && serves(input, *outer, ending))
			return true;
	}
	return false;
}

static int bind_slot(struct pool *pool, struct slot *slot, const struct lookup *lookup, bool *found,
		     rocstrap_error **err)
{
	const input_refs *sorted = &lookup->inputs;

	for (const char *ending = slot->name; ending; ending = shorter_ending(ending)) {
		for (size_t i = first_from(sorted, ending); i < sorted->count; i++) {
			const struct input *input = sorted->items[i];

			if (!text_equal(input->name, ending))
				break;
			if (!serves(input, slot, ending))
				continue;
			if (belongs_further_out(input, slot, ending, &lookup->slots))
				continue;
			found[input->file] = true;
			if (take(pool, slot, input, err) < 0)
				return -1;
		}
	}
	return 0;
}

static bool has_slot_below(const struct binder *binder, const char *prefix)
{
	FOR_EACH(slot, binder->slots)
		if (is_below((*slot)->name, prefix))
			return true;
	return false;
}

/* `found` tells for each file whether any slot took something from it. */
static int check_typed_names(const struct binder *binder, bool *found, rocstrap_error **err)
{
	FOR_EACH(input, binder->request->arrays->inputs) {
		if (found[input->file])
			continue;
		if (input->role == INPUT_NAMED)
			return binding_refuse_name(binder, input, err);
		if (input->prefix && !has_slot_below(binder, input->prefix))
			return binding_refuse_name(binder, input, err);
		/* The file's other keys have the same prefix. */
		found[input->file] = true;
	}
	return 0;
}

int binding_by_name(struct binder *binder, rocstrap_error **err)
{
	const rocstrap_arrays *arrays = binder->request->arrays;
	struct pool *pool = binder->pool;
	bool *found = pool_alloc(pool, arrays->file_count * sizeof *found);
	struct lookup lookup = { 0 };

	FOR_EACH(input, arrays->inputs)
		if (input->name)
			ARRAY_ADD(pool, &lookup.inputs, input);
	FOR_EACH(slot, binder->slots)
		ARRAY_ADD(pool, &lookup.slots, *slot);
	if (pool_check(pool, err) < 0)
		return -1;
	ARRAY_SORT(&lookup.inputs, by_name);
	ARRAY_SORT(&lookup.slots, by_slot_name);
	FOR_EACH(slot, binder->slots)
		if (bind_slot(pool, *slot, &lookup, found, err) < 0)
			return -1;
	return check_typed_names(binder, found, err);
}
