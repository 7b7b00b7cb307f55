/* Telling the user how the inputs and the parameters differ. */
#include "program/binding_slots.h"

#include <ctype.h>

#define SEE_THE_NAMES "`rocstrap inspect` lists the parameters."

enum {
	LISTED_MAX = 12,
	NEAREST_SHOWN = 2,
};

/* The names that are most like one name, best first. Names are alike by the share of pairs of
 * neighbouring characters that they have in common. That takes linear time, and unlike a count of
 * edits it forgives a prefix such as "model.". */
struct nearest {
	bool has_pair[1 << 14];
	size_t length;
	struct candidate {
		const char *name;
		double likeness;
	} best[NEAREST_SHOWN];
};

static size_t pair_at(const char *text)
{
	return (size_t)(tolower(text[0] & 0x7f) << 7 | tolower(text[1] & 0x7f));
}

static void nearest_start(struct nearest *nearest, const char *name)
{
	*nearest = (struct nearest){ .length = strlen(name) };
	for (; *name; name++)
		nearest->has_pair[pair_at(name)] = true;
}

/* A `promising` name wins over one that is somewhat more alike. */
static void nearest_offer(struct nearest *nearest, const char *name, const char *shown,
			  bool promising)
{
	struct candidate candidate = { .name = shown };
	size_t common = 0;

	for (const char *at = name; *at; at++)
		if (nearest->has_pair[pair_at(at)])
			common++;
	candidate.likeness = 0.01 + (double)common / (double)(nearest->length + strlen(name) + 1);
	if (promising)
		candidate.likeness += 0.25;
	for (size_t i = 0; i < NEAREST_SHOWN; i++) {
		struct candidate displaced = nearest->best[i];

		if (candidate.likeness <= displaced.likeness)
			continue;
		nearest->best[i] = candidate;
		candidate = displaced;
	}
}

/* Such as "; nearest keys: a, b", or "" if nothing was offered. */
static const char *nearest_text(struct pool *pool, const struct nearest *nearest, const char *kind)
{
	string_list names = { 0 };

	for (size_t i = 0; i < NEAREST_SHOWN && nearest->best[i].name; i++)
		list_addf(pool, &names, "%.200s", nearest->best[i].name);
	if (!names.count)
		return "";
	return pool_printf(pool, "; nearest %s: %s", kind, list_join(pool, &names, ", "));
}

/* `used` tells for each input whether a slot has it. The others are the likelier. */
static const char *describe_open(const struct binder *binder, const struct slot *slot,
				 const bool *used)
{
	const rocstrap_arrays *arrays = binder->request->arrays;
	struct pool *pool = binder->pool;
	struct nearest nearest;

	nearest_start(&nearest, slot->name);
	for (size_t i = 0; i < arrays->inputs.count; i++) {
		const struct input *input = &arrays->inputs.items[i];

		if (input->role == INPUT_KEYED)
			nearest_offer(&nearest, input->name, input->stored.key,
				      !used[i] && binding_fits(slot, input));
	}
	return pool_printf(pool, "\n  %s %s%s", slot->parameter->name,
			   shape_text(pool, &slot->parameter->shape),
			   nearest_text(pool, &nearest, "keys"));
}

/* One line for each of the first few. */
static const char *list_slots(const struct binder *binder, const slot_list *slots)
{
	const rocstrap_arrays *arrays = binder->request->arrays;
	struct pool *pool = binder->pool;
	bool *used = pool_alloc(pool, arrays->inputs.count * sizeof *used);
	string_list lines = { 0 };

	if (!used)
		return "";
	FOR_EACH(slot, binder->slots)
		if ((*slot)->input)
			used[(*slot)->input - arrays->inputs.items] = true;
	for (size_t i = 0; i < slots->count && i < LISTED_MAX; i++)
		list_add(pool, &lines, describe_open(binder, slots->items[i], used));
	if (slots->count > LISTED_MAX)
		list_addf(pool, &lines, "\n  and %zu more", slots->count - LISTED_MAX);
	return list_join(pool, &lines, "");
}

static int refuse_surplus(const struct binder *binder, const slot_list *open, rocstrap_error **err)
{
	size_t dropped = binder->request->signature->dropped.count;
	const char *remedy = "Leave out what is not needed. " SEE_THE_NAMES;

	if (dropped)
		remedy = "Give all of the arguments that JAX dropped as unused, or none, or give "
			 "them as NAME=FILE. " SEE_THE_NAMES;
	return error_set(err, ARGUMENT, remedy,
			 "%zu of the inputs came without a name, from %s on, and %zu of the "
			 "parameters are left for them%s%s",
			 binder->in_order.count, binder->in_order.items[0]->path, open->count,
			 open->count ? ":" : "", list_slots(binder, open));
}

int binding_refuse_count(const struct binder *binder, const slot_list *open, rocstrap_error **err)
{
	static const char remedy[] =
		"Give each a .npy file, in order or as NAME=FILE, or a key that "
		"is its name or an ending of it. " SEE_THE_NAMES;
	const struct binding_request *request = binder->request;
	size_t count = binder->in_order.count;
	bool only_in_order = count == request->arrays->inputs.count;
	slot_list gaps;

	if (only_in_order && open->count == binder->slots.count)
		return signature_check_count(request->signature, count, request->replicas, err);
	if (count > open->count)
		return refuse_surplus(binder, open, err);
	if (binding_find_gaps(binder, open, &gaps))
		return error_set(err, ARGUMENT, remedy, "%zu %s no value:%s", gaps.count,
				 gaps.count == 1 ? "parameter has" : "parameters have",
				 list_slots(binder, &gaps));
	return error_set(err, ARGUMENT, remedy,
			 "%zu parameters have no value by name, and only %zu of the inputs came "
			 "without one:%s",
			 open->count, count, list_slots(binder, open));
}

int binding_refuse_name(const struct binder *binder, const struct input *input,
			rocstrap_error **err)
{
	const char *name = input->prefix ? input->prefix : input->name;
	struct nearest nearest;

	nearest_start(&nearest, name);
	FOR_EACH(slot, binder->slots)
		nearest_offer(&nearest, (*slot)->name, (*slot)->parameter->name,
			      text_ends_with((*slot)->name, name));
	return error_set(err, ARGUMENT, "Correct the name. " SEE_THE_NAMES,
			 "%s: no parameter %s '%.200s'%s", input->path,
			 input->prefix ? "lies below" : "is named", name,
			 nearest_text(binder->pool, &nearest, "names"));
}

int binding_refuse_doubt(const struct binder *binder, const struct slot *slot, rocstrap_error **err)
{
	return error_set(err, ARGUMENT,
			 "Say which arguments the file is for with PREFIX=FILE, or give that "
			 "parameter its value by name. " SEE_THE_NAMES,
			 "%s is ambiguous: it fits the parameter %s, and another one as well",
			 input_label(binder->pool, slot->withheld), slot->parameter->name);
}

int binding_refuse_input(const struct binder *binder, const struct slot *slot,
			 const struct input *input, rocstrap_error **err)
{
	const struct parameter *parameter = slot->parameter;
	const struct array *array = &input->stored.array;
	const char *label = input_label(binder->pool, input);
	const char *wanted = shape_text(binder->pool, &parameter->shape);
	const char *remedy = "Convert the array, or check the order of the inputs.";
	rocstrap_shape shape = array->shape;
	const char *got;

	if (input->role != INPUT_IN_ORDER)
		remedy = "Convert the array, or export the program for arrays like this one.";
	if (input->stored.unusable)
		return error_set(err, UNSUPPORTED, remedy, "%s cannot serve the parameter %s: %s",
				 label, parameter->name, input->stored.unusable);

	bool type_fits = npy_may_hold(array, parameter->shape.type);
	if (type_fits)
		shape.type = parameter->shape.type;
	if (array->naming != NPY_TYPE_NAMED && !type_fits) {
		got = npy_describe_unnamed(array);
	} else if (input->role != INPUT_IN_ORDER) {
		got = shape_text(binder->pool, &shape);
	} else {
		signature_check_shape(binder->request->signature, slot->index, &shape, err);
		return error_prefix(err, "%s", label);
	}
	return error_set(err, ARGUMENT, remedy, "%s: parameter %zu (%s) must be %s, and got %s",
			 label, slot->index, parameter->label, wanted, got);
}
