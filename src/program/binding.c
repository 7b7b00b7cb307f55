#include "program/binding_slots.h"

static void add_slot(struct binder *binder, const struct parameter *parameter, size_t index,
		     bool dropped)
{
	const bool *given = binder->request->given;
	struct slot *slot = pool_alloc(binder->pool, sizeof *slot);

	if (!slot)
		return;
	*slot = (struct slot){
		.parameter = parameter,
		.name = input_dotted(binder->pool, parameter->name),
		.index = index,
		.dropped = dropped,
		.given = !dropped && given && given[index],
	};
	ARRAY_ADD(binder->pool, &binder->slots, slot);
}

/* Puts the dropped arguments back between the parameters. */
static void make_slots(struct binder *binder)
{
	const parameter_list *kept = &binder->request->signature->parameters;
	const parameter_list *dropped = &binder->request->signature->dropped;
	size_t next = 0;

	for (size_t i = 0; i < dropped->count; i++) {
		for (; next < kept->count && next + i < dropped->items[i].position; next++)
			add_slot(binder, &kept->items[next], next, false);
		add_slot(binder, &dropped->items[i], 0, true);
	}
	for (; next < kept->count; next++)
		add_slot(binder, &kept->items[next], next, false);
}

bool binding_fits(const struct slot *slot, const struct input *input)
{
	const rocstrap_shape *wanted = &slot->parameter->shape;
	rocstrap_shape shape = input->stored.array.shape;

	if (input->stored.unusable || !element_type(wanted->type))
		return false;
	if (!npy_may_hold(&input->stored.array, wanted->type))
		return false;
	shape.type = wanted->type;
	return shape_equal(wanted, &shape);
}

/* The way is the only one if putting each input as early as it can go gives the same as putting
 * each as late as it can go. */
bool binding_find_gaps(const struct binder *binder, const slot_list *open, slot_list *gaps)
{
	const input_refs *inputs = &binder->in_order;
	bool *filled = pool_alloc(binder->pool, open->count * sizeof *filled);
	size_t placed = 0;

	*gaps = (slot_list){ 0 };
	if (!filled)
		return false;
	for (size_t i = 0; i < open->count; i++) {
		filled[i] = placed < inputs->count &&
			    binding_fits(open->items[i], inputs->items[placed]);
		if (filled[i])
			placed++;
		else
			ARRAY_ADD(binder->pool, gaps, open->items[i]);
	}
	if (placed < inputs->count)
		return false;
	for (size_t i = open->count; i > 0 && placed > 0; i--) {
		if (!binding_fits(open->items[i - 1], inputs->items[placed - 1]))
			continue;
		if (!filled[i - 1])
			return false;
		placed--;
	}
	return true;
}

/* Takes out of `open` the dropped arguments that the user left out, where the shapes tell which. */
static bool leave_out_some_dropped(const struct binder *binder, slot_list *open)
{
	size_t next_gap = 0;
	size_t kept = 0;
	slot_list gaps;

	if (!binding_find_gaps(binder, open, &gaps))
		return false;
	FOR_EACH(gap, gaps)
		if (!(*gap)->dropped)
			return false;
	for (size_t i = 0; i < open->count; i++) {
		if (next_gap < gaps.count && open->items[i] == gaps.items[next_gap])
			next_gap++;
		else
			open->items[kept++] = open->items[i];
	}
	open->count = kept;
	return true;
}

/* Whether there is one input for each slot, for all replicas at once or for each in turn. */
static bool count_suits(const struct binder *binder, const slot_list *slots)
{
	size_t count = binder->in_order.count;

	return count == slots->count || count == slots->count * binder->request->replicas;
}

/* Gives the slots that the inputs in order go to. */
static int choose_slots(const struct binder *binder, slot_list *chosen, rocstrap_error **err)
{
	size_t count = binder->in_order.count;
	slot_list with_dropped = { 0 };
	slot_list needed = { 0 };

	FOR_EACH(slot, binder->slots) {
		if ((*slot)->input || (*slot)->given)
			continue;
		ARRAY_ADD(binder->pool, &with_dropped, *slot);
		if (!(*slot)->dropped)
			ARRAY_ADD(binder->pool, &needed, *slot);
	}
	if (pool_check(binder->pool, err) < 0)
		return -1;
	if (needed.count < with_dropped.count && count_suits(binder, &needed) &&
	    count_suits(binder, &with_dropped))
		return error_set(err, ARGUMENT,
				 "Give the inputs as NAME=FILE, or give every argument for every "
				 "replica.",
				 "the %zu inputs are ambiguous: they may be one set with the "
				 "arguments that JAX dropped, or one set for each replica without",
				 count);
	*chosen = needed;
	if (count_suits(binder, &needed))
		return 0;
	if (binder->request->partial && count < needed.count) {
		chosen->count = count;
		return 0;
	}
	if (count_suits(binder, &with_dropped) || leave_out_some_dropped(binder, &with_dropped)) {
		*chosen = with_dropped;
		return 0;
	}
	return binding_refuse_count(binder, &needed, err);
}

static int place(const struct binder *binder, const struct slot *slot, const struct input *input,
		 size_t replica, struct binding *binding, rocstrap_error **err)
{
	if (slot->dropped || slot->given)
		return 0;
	if (!binding_fits(slot, input))
		return binding_refuse_input(binder, slot, input, err);
	binding->inputs[replica * binding->each + slot->index] = input;
	return 0;
}

static int bind_replica(const struct binder *binder, const slot_list *chosen, size_t replica,
			struct binding *binding, rocstrap_error **err)
{
	bool one_set = binder->in_order.count == chosen->count;
	size_t next = one_set ? 0 : replica * chosen->count;

	FOR_EACH(slot, binder->slots) {
		const struct input *input = (*slot)->input;

		if (input && place(binder, *slot, input, replica, binding, err) < 0)
			return -1;
	}
	FOR_EACH(slot, *chosen)
		if (place(binder, *slot, binder->in_order.items[next++], replica, binding, err) < 0)
			return -1;
	return 0;
}

static int bind_unknown(const struct binder *binder, struct binding *binding, rocstrap_error **err)
{
	const struct binding_request *request = binder->request;

	if (binder->in_order.count < request->arrays->inputs.count)
		return error_set(err, ARGUMENT, "Give .npy files, in order and without names.",
				 "neither the program nor the plugin tells the parameters, so "
				 "nothing can be bound by name");
	for (size_t i = 0; i < binding->each * request->replicas; i++)
		binding->inputs[i] = binder->in_order.items[i % binding->each];
	return 0;
}

int binding_make(struct pool *pool, const struct binding_request *request, struct binding *binding,
		 rocstrap_error **err)
{
	const struct signature *signature = request->signature;
	struct binder binder = { .pool = pool, .request = request };
	slot_list chosen;

	FOR_EACH(input, request->arrays->inputs)
		if (input->role == INPUT_IN_ORDER)
			ARRAY_ADD(pool, &binder.in_order, input);
	make_slots(&binder);
	binding->each = signature->known ? signature->parameters.count : binder.in_order.count;
	binding->inputs =
		pool_alloc(pool, binding->each * request->replicas * sizeof(struct input *));
	if (pool_check(pool, err) < 0)
		return -1;
	if (!signature->known)
		return bind_unknown(&binder, binding, err);
	if (binding_by_name(&binder, err) < 0)
		return -1;
	if (choose_slots(&binder, &chosen, err) < 0)
		return -1;
	if (pool_check(pool, err) < 0)
		return -1;
	/* If the key was meant for this slot, it and the input in order would change places. */
	FOR_EACH(slot, chosen)
		if ((*slot)->withheld && !(*slot)->dropped)
			return binding_refuse_doubt(&binder, *slot, err);
	for (size_t replica = 0; replica < request->replicas; replica++)
		if (bind_replica(&binder, &chosen, replica, binding, err) < 0)
			return -1;
	return 0;
}

const rocstrap_shape *binding_shape(const struct binding *binding,
				    const struct signature *signature, size_t index)
{
	if (!signature->known)
		return &binding->inputs[index]->stored.array.shape;
	return &signature->parameters.items[index % binding->each].shape;
}
