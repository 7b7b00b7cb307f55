/* The state that the steps of binding_make() share. */
#pragma once

#include "program/binding.h"

/* An argument of the program, which may be one that JAX dropped. */
struct slot {
	const struct parameter *parameter;
	const char *name; /* as input_dotted() gives it */
	size_t index;     /* among the parameters, unless it was dropped */
	bool dropped;
	bool given;
	const struct input *input; /* the one that its name found */
	/* A key that fits its name, but was kept for another slot. */
	const struct input *withheld;
};

typedef ARRAY(struct slot *) slot_list;
typedef ARRAY(const struct input *) input_refs;

struct binder {
	struct pool *pool;
	const struct binding_request *request;
	slot_list slots;     /* in the order of the arguments */
	input_refs in_order; /* the inputs that have no name */
};

/* Gives slots the inputs that their names find. Fails if two find one slot, if a name or prefix
 * that the user typed finds none, or if there is no telling which slot a key is for. */
int binding_by_name(struct binder *binder, rocstrap_error **err);

/* Whether the input has the type and shape of the slot. */
bool binding_fits(const struct slot *slot, const struct input *input);
/* Gives the slots of `open` that stay empty when the inputs in order go, by their shapes, to some
 * of them. False if there is no such way, or more than one. */
bool binding_find_gaps(const struct binder *binder, const slot_list *open, slot_list *gaps);

/* These make the error for each kind of mismatch, and return -1. */

/* The inputs in order are too few or too many for the `open` slots, which were not dropped. */
int binding_refuse_count(const struct binder *binder, const slot_list *open, rocstrap_error **err);
/* No slot has the input's name, or lies below its prefix. */
int binding_refuse_name(const struct binder *binder, const struct input *input,
			rocstrap_error **err);
/* The key that was withheld from the slot may have been meant for it. */
int binding_refuse_doubt(const struct binder *binder, const struct slot *slot,
			 rocstrap_error **err);
/* The input does not fit the slot. */
int binding_refuse_input(const struct binder *binder, const struct slot *slot,
			 const struct input *input, rocstrap_error **err);
