/* Runs a kernel: one workgroup after another, and in each the waves in turns. */
#include "failure.h"
#include "instruction.h"
#include "simulator.h"
#include "words.h"

#include <stdlib.h>

enum {
	AXES = 3,
	/* Code that gets its arguments preloaded starts after a prologue for older firmware. */
	PRELOAD_PROLOGUE_BYTES = 256,
	/* Registers and LDS start as these bytes, so that reading what was never written shows. */
	UNSET_REGISTER = 0xde,
	UNSET_LDS = 0xff,
	/* RCCL's waves poll for each other's data without sleeping, so a turn must have an end. */
	INSTRUCTIONS_PER_TURN = 1 << 16,
};

/* The bits of the descriptor's `properties`. The first seven ask for scalar registers, in order. */
enum property {
	WANTS_SCRATCH_BUFFER,
	WANTS_PACKET,
	WANTS_QUEUE,
	WANTS_ARGUMENTS,
	WANTS_DISPATCH_ID,
	WANTS_FLAT_SCRATCH,
	WANTS_SCRATCH_SIZE,
	WAVES_OF_32 = 10,
};

/* Fields of its `resources1` and `resources2`. */
enum {
	MODE_FIRST_BIT = 12,
	USER_REGISTERS_FIRST_BIT = 1,
	WANTS_GROUP_ID_FIRST_BIT = 7,
	THREAD_ID_AXES_FIRST_BIT = 11,
};

/* The start of HSA's dispatch packet, which is all that kernels read of it. */
struct packet {
	uint16_t header;
	uint16_t axes;
	uint16_t block[AXES + 1];
	uint32_t threads[AXES];
	uint32_t scratch_size;
	uint32_t lds_size;
};

struct workgroup {
	const struct dispatch *dispatch;
	const void *packet;
	enum architecture architecture;
	int lanes;
	uint32_t id[AXES];
	uint32_t size[AXES]; /* smaller than the block at the grid's edge */
	struct wave *waves;
	int wave_count;
	unsigned char *lds;
	unsigned char *scratch;
};

static void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size + 1);

	if (!memory)
		simulator_stop("out of memory");
	return memory;
}

static enum architecture architecture_of(const char *target)
{
	if (after(target, "gfx942"))
		return GFX942;
	if (after(target, "gfx1100"))
		return GFX1100;
	simulator_stop("%s is not modelled: only gfx942 and gfx1100 are", target);
}

static void set_user_registers(struct wave *wave, const struct workgroup *group)
{
	const struct dispatch *dispatch = group->dispatch;
	const struct kernel_descriptor *kernel = dispatch->kernel;
	const struct {
		int registers;
		uint64_t value;
	} offered[] = {
		[WANTS_SCRATCH_BUFFER] = { 4, 0 },
		[WANTS_PACKET] = { 2, (uintptr_t)group->packet },
		[WANTS_QUEUE] = { 2, (uintptr_t)dispatch->queue },
		[WANTS_ARGUMENTS] = { 2, (uintptr_t)dispatch->arguments },
		[WANTS_DISPATCH_ID] = { 2, 0 },
		[WANTS_FLAT_SCRATCH] = { 2, 0 },
		[WANTS_SCRATCH_SIZE] = { 1, dispatch->scratch_size },
	};
	size_t preloaded_words = low_bits(kernel->preload, 7);
	uint32_t *next = wave->s;

	for (int property = 0; property < (int)COUNT_OF(offered); property++) {
		if (!bit_is_set(kernel->properties, property))
			continue;
		memcpy(next, &offered[property].value, sizeof offered[property].value);
		next += offered[property].registers;
	}
	if (preloaded_words > 0) {
		const uint32_t *arguments = dispatch->arguments;

		memcpy(next, arguments + (kernel->preload >> 7), preloaded_words * sizeof *next);
		wave->next += PRELOAD_PROLOGUE_BYTES / sizeof *wave->next;
	}
}

static void set_ids(struct wave *wave, const struct workgroup *group, uint32_t first_thread)
{
	uint32_t resources = group->dispatch->kernel->resources2;
	uint32_t *next = wave->s + bit_field(resources, USER_REGISTERS_FIRST_BIT, 5);
	int thread_axes = (int)bit_field(resources, THREAD_ID_AXES_FIRST_BIT, 2) + 1;

	for (int axis = 0; axis < AXES; axis++)
		if (bit_is_set(resources, WANTS_GROUP_ID_FIRST_BIT + axis))
			*next++ = group->id[axis];
	/* v0 holds the thread's position, in ten bits for each axis. */
	for (int lane = 0; lane < wave->lanes; lane++) {
		uint32_t rest = first_thread + lane;

		wave->v[0][lane] = 0;
		for (int axis = 0; axis < thread_axes && axis < AXES; axis++) {
			wave->v[0][lane] |= rest % group->size[axis] << 10 * axis;
			rest /= group->size[axis];
		}
	}
}

static void start_wave(const struct workgroup *group, int number)
{
	const struct dispatch *dispatch = group->dispatch;
	const struct kernel_descriptor *kernel = dispatch->kernel;
	int threads = (int)(group->size[0] * group->size[1] * group->size[2]);
	int first_thread = number * group->lanes;
	struct wave *wave = &group->waves[number];

	wave->state = first_thread < threads ? WAVE_RUNNING : WAVE_ENDED;
	if (wave->state == WAVE_ENDED)
		return;
	wave->lanes = group->lanes;
	wave->next = (const uint32_t *)((const char *)kernel + kernel->entry_offset);
	wave->mode = bit_field(kernel->resources1, MODE_FIRST_BIT, 8);
	wave->lds = group->lds;
	wave->lds_size = dispatch->lds_size;
	wave->scratch = group->scratch + (size_t)first_thread * dispatch->scratch_size;
	wave->scratch_size = dispatch->scratch_size;
	memset(wave->s, UNSET_REGISTER, REGISTER_EXEC * sizeof *wave->s);
	wave_set_mask(wave, REGISTER_EXEC, low_bits(UINT64_MAX, threads - first_thread));
	set_user_registers(wave, group);
	set_ids(wave, group, first_thread);
}

static void run_wave(struct wave *wave, enum architecture architecture)
{
	wave->state = WAVE_RUNNING;
	for (int i = 0; i < INSTRUCTIONS_PER_TURN && wave->state == WAVE_RUNNING; i++) {
		const struct instruction *instruction =
			instruction_at(architecture, wave->lanes, wave->next);

		wave->next += instruction->words;
		if (wave->indexing && instruction->run == run_vector)
			run_indexed(wave, instruction);
		else
			instruction->run(wave, instruction);
	}
	if (wave->state == WAVE_RUNNING)
		wave->state = WAVE_ASLEEP;
}

/* Runs the waves that are in that state, and says whether there were any. */
static bool run_waves(const struct workgroup *group, enum wave_state state)
{
	bool any = false;

	for (int i = 0; i < group->wave_count; i++) {
		if (group->waves[i].state == state) {
			run_wave(&group->waves[i], group->architecture);
			any = true;
		}
	}
	return any;
}

static void run_workgroup(struct workgroup *group)
{
	const struct dispatch *dispatch = group->dispatch;

	for (int axis = 0; axis < AXES; axis++) {
		uint32_t left = dispatch->threads[axis] - group->id[axis] * dispatch->block[axis];

		group->size[axis] = left < dispatch->block[axis] ? left : dispatch->block[axis];
	}
	memset(group->lds, UNSET_LDS, dispatch->lds_size);
	for (int i = 0; i < group->wave_count; i++)
		start_wave(group, i);
	run_waves(group, WAVE_RUNNING);
	/* A barrier opens once no wave is left that has yet to reach it. */
	for (;;) {
		if (run_waves(group, WAVE_ASLEEP))
			continue;
		if (!run_waves(group, WAVE_AT_BARRIER))
			break;
	}
}

static uint32_t groups_along(const struct dispatch *dispatch, int axis)
{
	return ((uint64_t)dispatch->threads[axis] + dispatch->block[axis] - 1) /
	       dispatch->block[axis];
}

void simulator_run(const struct dispatch *dispatch)
{
	const uint32_t *block = dispatch->block;
	const uint32_t *threads = dispatch->threads;
	struct packet own_packet = {
		.axes = AXES,
		.block = { block[0], block[1], block[2] },
		.threads = { threads[0], threads[1], threads[2] },
		.scratch_size = dispatch->scratch_size,
		.lds_size = dispatch->lds_size,
	};
	struct workgroup group = {
		.dispatch = dispatch,
		.packet = dispatch->packet ? dispatch->packet : &own_packet,
		.architecture = architecture_of(dispatch->target),
	};

	group.lanes = bit_is_set(dispatch->kernel->properties, WAVES_OF_32) ? 32 : 64;
	group.wave_count = (int)(block[0] * block[1] * block[2] + group.lanes - 1) / group.lanes;
	group.waves = allocate(group.wave_count, sizeof *group.waves);
	group.lds = allocate(1, dispatch->lds_size);
	group.scratch = allocate((size_t)group.wave_count * group.lanes, dispatch->scratch_size);
	for (group.id[2] = 0; group.id[2] < groups_along(dispatch, 2); group.id[2]++)
		for (group.id[1] = 0; group.id[1] < groups_along(dispatch, 1); group.id[1]++)
			for (group.id[0] = 0; group.id[0] < groups_along(dispatch, 0);
			     group.id[0]++)
				run_workgroup(&group);
	free(group.scratch);
	free(group.lds);
	free(group.waves);
}
