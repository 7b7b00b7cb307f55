/* One rank of a group that meets in a folder: group_rank FOLDER RANK RANKS STEP...
 *
 * It prints "met", and a line for each step that gives something. If anything fails, it prints the
 * error's name and message, and exits with 1.
 */
#include "group/group.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void print_error(const rocstrap_error *error)
{
	printf("%s: %s\n", rocstrap_error_name(error), rocstrap_error_message(error));
}

static void end_process(void *group, const rocstrap_error *error)
{
	print_error(error);
	group_leave(group);
	_exit(1);
}

/* As in a collective that never ends, only the listener can get the process out. */
static _Noreturn void hang(rocstrap_group *group)
{
	rocstrap_group_listen(group, end_process, group);
	group_wait_begin(group);
	for (;;)
		pause();
}

static int print_key(rocstrap_group *group, const char *key, bool waits, rocstrap_error **err)
{
	struct group_value value;
	int result;

	if (waits)
		result = group_get(group, 0, key, strlen(key), -1, &value, err);
	else
		result = group_try_get(group, 0, key, strlen(key), &value, err);
	if (result < 0)
		return -1;
	if (value.data)
		printf("%s=%.*s\n", key, (int)value.size, value.data);
	else
		printf("no %s\n", key);
	free(value.data);
	return 0;
}

static void use_in_a_fork(rocstrap_group *group)
{
	rocstrap_error *error = NULL;
	pid_t child = fork();

	if (child != 0) {
		waitpid(child, NULL, 0);
		return;
	}
	if (rocstrap_group_barrier(group, &error) < 0)
		print_error(error);
	rocstrap_group_abort(group, "a fork cannot do this");
	rocstrap_group_free(group);
	_exit(0);
}

static int take_step(rocstrap_group *group, const char *step, rocstrap_error **err)
{
	const char *colon = strchr(step, ':');
	const char *argument = colon ? colon + 1 : "";
	const char *equals = strchrnul(argument, '=');

	if (text_after(step, "put:") && *equals)
		return group_put(group, argument, equals - argument, equals + 1, strlen(equals + 1),
				 err);
	if (text_after(step, "get:"))
		return print_key(group, argument, true, err);
	if (text_after(step, "try:"))
		return print_key(group, argument, false, err);
	if (text_equal(step, "barrier"))
		return rocstrap_group_barrier(group, err);
	if (text_after(step, "abort:"))
		rocstrap_group_abort(group, argument);
	else if (text_equal(step, "hang"))
		hang(group);
	else if (text_equal(step, "die"))
		raise(SIGKILL);
	else if (text_equal(step, "fork"))
		use_in_a_fork(group);
	else if (text_equal(step, "await-input"))
		getchar();
	else
		return error_set(err, USAGE, NULL, "there is no step %s", step);
	return 0;
}

int main(int argc, char **argv)
{
	AUTO_ERROR *error = NULL;
	rocstrap_context *ctx;
	rocstrap_group *group;

	if (argc < 4 || rocstrap_context_new(&ctx, NULL) < 0)
		return 2;
	setlinebuf(stdout);

	int rank = (int)strtol(argv[2], NULL, 10);
	int ranks = (int)strtol(argv[3], NULL, 10);
	if (rocstrap_group_from_folder(ctx, argv[1], rank, ranks, &group, &error) == 0)
		puts("met");
	for (int i = 4; i < argc && !error; i++)
		take_step(group, argv[i], &error);
	if (error)
		print_error(error);
	rocstrap_group_free(group);
	rocstrap_context_free(ctx);
	return error ? 1 : 0;
}
