/* Binding by name. Each slot looks up its name and each of its endings, so the time is in
 * proportion to the number of slots, however many keys there are. */
#include "program/binding_slots.h"

#include <stdlib.h>

/* An input whose name is an ending of a slot's. What comes before that ending is the stem. */
struct match {
	struct slot *slot;
	const struct input *input;
	size_t stem_length;
};

typedef ARRAY(struct match) match_list;

struct lookup {
	input_refs inputs; /* those that have a name, sorted by it */
	slot_list slots;   /* all, sorted by name */
	/* The matches that do not belong further out, sorted by file and stem. */
	match_list stems;
	size_t *uses; /* for each input, how many of those it has */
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

static int by_file_and_stem(const void *left, const void *right)
{
	const struct match *a = left;
	const struct match *b = right;

	if (a->input->file != b->input->file)
		return a->input->file < b->input->file ? -1 : 1;
	if (a->stem_length != b->stem_length)
		return a->stem_length < b->stem_length ? -1 : 1;
	return memcmp(a->slot->name, b->slot->name, a->stem_length);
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
static bool belongs_further_out(const struct match *match, const slot_list *sorted)
{
	const char *whole = match->slot->name;
	const char *ending = whole + match->stem_length;

	for (const char *rest = whole; rest != ending; rest = shorter_ending(rest)) {
		struct spliced_name name = { whole, (size_t)(rest - whole), ending };
		struct slot **outer = bsearch(&name, sorted->items, sorted->count,
					      sizeof(struct slot *), compare_with_slot);

		if (outer && serves(match->input, *outer, ending))
			return true;
	}
	return false;
}

/* Whether some key of the match's file has so much of the slot's name as its stem. */
static bool file_has_stem(const struct lookup *lookup, struct match match, size_t length)
{
	match.stem_length = length;
	return lookup->stems.count && bsearch(&match, lookup->stems.items, lookup->stems.count,
					      sizeof match, by_file_and_stem);
}

/* The key "w" is the value of "0.w". If its file has "mu.w" for "1.mu.w" and lacks "nu.w", it must
 * not pass for the value of "1.nu.w" as well. */
static bool is_shorter_than_its_neighbours(const struct binder *binder, const struct match *match,
					   const struct lookup *lookup)
{
	if (lookup->uses[match->input - binder->request->arrays->inputs.items] < 2)
		return false;
	for (size_t length = 1; length < match->stem_length; length++)
		if (match->slot->name[length - 1] == '.' && file_has_stem(lookup, *match, length))
			return true;
	return false;
}

/* Adds the slot's matches, those with the longest names first. */
static void add_matches(struct pool *pool, struct slot *slot, const input_refs *sorted,
			match_list *matches)
{
	for (const char *ending = slot->name; ending; ending = shorter_ending(ending)) {
		for (size_t i = first_from(sorted, ending); i < sorted->count; i++) {
			struct match match = { slot, sorted->items[i],
					       (size_t)(ending - slot->name) };

			if (!text_equal(match.input->name, ending))
				break;
			if (serves(match.input, slot, ending))
				ARRAY_ADD(pool, matches, match);
		}
	}
}

/* Gives the matches that do not belong further out, in the order of the slots, and those that do.
 */
static void find_matches(const struct binder *binder, struct lookup *lookup, match_list *kept,
			 match_list *further_out)
{
	struct pool *pool = binder->pool;
	match_list all = { 0 };

	FOR_EACH(slot, binder->slots)
		add_matches(pool, *slot, &lookup->inputs, &all);
	FOR_EACH(match, all) {
		if (belongs_further_out(match, &lookup->slots)) {
			match->slot->withheld = match->input;
			ARRAY_ADD(pool, further_out, *match);
			continue;
		}
		lookup->uses[match->input - binder->request->arrays->inputs.items]++;
		ARRAY_ADD(pool, kept, *match);
		ARRAY_ADD(pool, &lookup->stems, *match);
	}
	ARRAY_SORT(&lookup->stems, by_file_and_stem);
}

/* The key "1" is the name of the second argument. But if its file's "0" is the value of "0.0", the
 * key is as likely that of "0.1". */
static int check_doubts(const struct binder *binder, const match_list *further_out,
			const struct lookup *lookup, rocstrap_error **err)
{
	FOR_EACH(match, *further_out) {
		struct slot *slot = match->slot;

		if (slot->input || slot->given || slot->dropped)
			continue;
		if (!file_has_stem(lookup, *match, match->stem_length))
			continue;
		slot->withheld = match->input;
		return binding_refuse_doubt(binder, slot, err);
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
	struct lookup lookup = { .uses = pool_alloc(pool, arrays->inputs.count * sizeof(size_t)) };
	match_list further_out = { 0 };
	match_list matches = { 0 };

	FOR_EACH(input, arrays->inputs)
		if (input->name)
			ARRAY_ADD(pool, &lookup.inputs, input);
	FOR_EACH(slot, binder->slots)
		ARRAY_ADD(pool, &lookup.slots, *slot);
	if (pool_check(pool, err) < 0)
		return -1;
	if (!lookup.slots.count)
		return check_typed_names(binder, found, err);
	ARRAY_SORT(&lookup.inputs, by_name);
	ARRAY_SORT(&lookup.slots, by_slot_name);
	find_matches(binder, &lookup, &matches, &further_out);
	if (pool_check(pool, err) < 0)
		return -1;
	FOR_EACH(match, matches) {
		if (is_shorter_than_its_neighbours(binder, match, &lookup)) {
			match->slot->withheld = match->input;
			continue;
		}
		found[match->input->file] = true;
		if (take(pool, match->slot, match->input, err) < 0)
			return -1;
	}
	if (check_doubts(binder, &further_out, &lookup, err) < 0)
		return -1;
	return check_typed_names(binder, found, err);
}
