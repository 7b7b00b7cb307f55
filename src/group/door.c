#include "group/door.h"

#include "base/child.h"
#include "group/folder.h"
#include "group/room.h"
#include "group/timeouts.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* A room whose list of members is empty gets removed, so the list starts under this name. */
#define FIRST_MEMBER "first-member"

static bool has_knocked(const struct visit *visit, const char *room)
{
	FOR_EACH(ticket, visit->tickets)
		if (text_equal(ticket->room, room))
			return true;
	return false;
}

/* Gives 0, or an errno. */
static int knock(struct visit *visit, const char *room, const char *part)
{
	struct ticket ticket = { .room = pool_strdup(&visit->pool, room) };

	ticket.fd = room_knock(room, part, visit->ticket_name);
	if (ticket.fd < 0)
		return errno;
	ARRAY_ADD(&visit->pool, &visit->tickets, ticket);
	if (!visit->pool.failed)
		return 0;
	room_leave(room, visit->ticket_name, &ticket.fd);
	return ENOMEM;
}

/* The door has closed, or what has that name is no room of this user's. */
static bool is_no_door(int cause)
{
	return cause == ENOENT || cause == ESTALE || cause == EACCES || cause == ENOTDIR ||
	       cause == ELOOP;
}

static int knock_everywhere(struct visit *visit, rocstrap_error **err)
{
	AUTO_POOL(pool);
	const char *pattern = pool_printf(pool, "%s.*", visit->rooms_prefix);
	string_list names;
	int cause = directory_read(pool, visit->folder, pattern, &names);

	if (cause != 0)
		return error_from_errno(err, cause, "cannot read %s", visit->folder);
	FOR_EACH(name, names) {
		const char *room = path_join(pool, visit->folder, *name);

		if (pool->failed || has_knocked(visit, room))
			continue;
		cause = knock(visit, room, ROOM_DOOR);
		if (cause != 0 && !is_no_door(cause))
			return error_from_errno(err, cause, "cannot write in %s", room);
	}
	return pool_check(pool, err);
}

static bool was_let_in(const struct visit *visit, const char *room)
{
	AUTO_CLOSE int members = room_open(room, ROOM_MEMBERS);

	return members >= 0 && faccessat(members, visit->ticket_name, F_OK, 0) == 0;
}

/* Takes back the tickets that lie at other rooms than `kept`, which may be NULL. */
static void withdraw(struct visit *visit, const char *kept)
{
	FOR_EACH(ticket, visit->tickets)
		if (ticket->fd >= 0 && !text_equal(ticket->room, kept))
			room_leave(ticket->room, visit->ticket_name, &ticket->fd);
}

static int wait_outside(struct visit *visit, int seconds, rocstrap_error **err)
{
	double since = clock_seconds();

	while (clock_seconds() - since < seconds) {
		if (knock_everywhere(visit, err) < 0)
			return -1;
		group_pause(since);
		FOR_EACH(ticket, visit->tickets) {
			if (!was_let_in(visit, ticket->room))
				continue;
			visit->room = ticket->room;
			withdraw(visit, visit->room);
			return 0;
		}
	}
	return error_set(err, NOT_FOUND,
			 "See why in its output, and check that all ranks see this folder and have "
			 "the same ROCSTRAP_JOB. If it only starts slowly, "
			 "raise " MEET_TIMEOUT_VARIABLE ".",
			 "rank 0 of %d never came to %s within %d s", visit->ranks, visit->folder,
			 seconds);
}

static int let_in(const char *room, const char *ticket, rocstrap_error **err)
{
	AUTO_CLOSE int door = room_open(room, ROOM_DOOR);
	AUTO_CLOSE int members = room_open(room, ROOM_MEMBERS);

	if (door < 0 || members < 0)
		return error_from_errno(err, errno, "cannot open %s", room);
	/* One that has given up is missed at the roll call. */
	if (renameat(door, ticket, members, ticket) < 0 && errno != ENOENT)
		return error_from_errno(err, errno, "cannot write in %s", room);
	return 0;
}

static int furnish(struct visit *visit, const char *room, rocstrap_error **err)
{
	AUTO_CLOSE int fd = room_open(room, NULL);

	if (fd < 0 && errno == EACCES)
		return error_set(err, PERMISSION,
				 "Use a folder on a filesystem that keeps owners and modes.",
				 "what is made in %s is not private to this user", visit->folder);
	if (fd < 0)
		return error_from_errno(err, errno, "cannot open %s", room);
	if (mkdirat(fd, FIRST_MEMBER, S_IRWXU) < 0)
		return error_from_errno(err, errno, "cannot write in %s", room);

	int cause = knock(visit, room, FIRST_MEMBER);
	if (cause != 0)
		return error_from_errno(err, cause, "cannot write in %s", room);
	if (renameat(fd, FIRST_MEMBER, fd, ROOM_MEMBERS) < 0)
		return error_from_errno(err, errno, "cannot write in %s", room);
	/* Last, so that any room with a door can be swept if this rank is killed. */
	if (mkdirat(fd, ROOM_DOOR, S_IRWXU) < 0)
		return error_from_errno(err, errno, "cannot write in %s", room);
	return 0;
}

static int make_room(struct visit *visit, rocstrap_error **err)
{
	struct pool *pool = &visit->pool;
	const char *room =
		file_unique_name(pool, path_join(pool, visit->folder, visit->rooms_prefix));

	visit->is_in = pool_alloc(pool, visit->ranks * sizeof *visit->is_in);
	if (pool_check(pool, err) < 0)
		return -1;
	group_folder_sweep(visit->folder);
	if (mkdir(room, S_IRWXU) < 0)
		return error_from_errno(err, errno, "cannot write in %s", visit->folder);
	if (furnish(visit, room, err) < 0) {
		directory_remove(room, NULL);
		return -1;
	}
	visit->room = room;
	visit->is_in[0] = true;
	visit->ranks_in = 1;
	return 0;
}

int door_enter(struct visit *visit, int seconds, rocstrap_error **err)
{
	struct pool *pool = &visit->pool;
	const char *job = pool_printf(pool, "%u %s", geteuid(), visit->job ? visit->job : "");
	struct machine_tag machine = room_machine();
	const char *holder = pool_printf(pool, "%d.%s", visit->rank, machine.digits);

	visit->rooms_prefix =
		pool_printf(pool, ROOM_PREFIX "%016" PRIx64, text_hash(job, strlen(job)));
	visit->ticket_name = file_unique_name(pool, holder);
	if (pool_check(pool, err) < 0)
		return -1;
	if (visit->rank == 0)
		return make_room(visit, err);
	return wait_outside(visit, seconds, err);
}

static int admit_one(struct visit *visit, const char *ticket, rocstrap_error **err)
{
	long rank = strtol(ticket, NULL, 10);

	/* Even one too many is let in, where it reads why the job has failed. Another rank 0 has a
	 * room of its own, and learns of it from our ticket there. */
	if (rank != 0 && let_in(visit->room, ticket, err) < 0)
		return -1;
	if (rank >= visit->ranks)
		return error_set(err, CONFLICT, "Give every rank the same number of ranks.",
				 "rank 0 expects %d ranks, but a rank %ld came to %s", visit->ranks,
				 rank, visit->folder);
	if (visit->is_in[rank])
		return error_set(err, CONFLICT,
				 "Give each process its own rank, and each job its own folder or "
				 "its own ROCSTRAP_JOB.",
				 "two processes came to %s as rank %ld", visit->folder, rank);
	visit->is_in[rank] = true;
	visit->ranks_in++;
	return 0;
}

static void close_door(struct visit *visit)
{
	AUTO_POOL(pool);
	const char *door = path_join(pool, visit->room, ROOM_DOOR);

	visit->door_is_closed = true;
	if (!pool->failed)
		directory_remove(door, NULL);
}

int door_admit(struct visit *visit, rocstrap_error **err)
{
	AUTO_POOL(pool);
	const char *door = path_join(pool, visit->room, ROOM_DOOR);
	string_list tickets;
	int result = 0;

	if (visit->door_is_closed)
		return 0;

	int cause = directory_read(pool, door, "[0-9]*", &tickets);
	if (pool_check(pool, err) < 0)
		return -1;
	if (cause != 0)
		return error_from_errno(err, cause, "cannot read %s", door);
	/* Two jobs of one name cannot tell their ranks apart, so each rank 0 shows itself to the
	 * other. Doing so after the listing means that whichever notices has also been seen. */
	if (knock_everywhere(visit, err) < 0)
		return -1;
	FOR_EACH(ticket, tickets)
		if (admit_one(visit, *ticket, err) < 0)
			result = -1;
	if (result == 0 && visit->ranks_in == visit->ranks) {
		close_door(visit);
		withdraw(visit, visit->room);
	}
	return result;
}

void door_leave(struct visit *visit)
{
	bool is_waiting_for_ranks = visit->rank == 0 && visit->room && !visit->door_is_closed;

	if (is_waiting_for_ranks)
		close_door(visit);
	FOR_EACH(ticket, visit->tickets) {
		/* The other job's rank 0 may not have seen it yet. */
		if (visit->rank == 0 && !text_equal(ticket->room, visit->room))
			file_close(&ticket->fd);
	}
	withdraw(visit, NULL);
	pool_release(&visit->pool);
}
