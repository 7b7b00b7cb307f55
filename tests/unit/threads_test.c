/* threads_test SYSROOT PLUGIN VIEW: the main calls from several threads at once, each with its own
 * context. */
#include "unit/tour.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

enum {
	THREADS = 4,
	ROUNDS = 3,
};

static void *walk(void *user)
{
	struct tour *tour = user;

	for (int round = 0; round < ROUNDS; round++) {
		for (const struct leg *leg = legs; leg->name; leg++) {
			rocstrap_error *error = NULL;

			if (leg->walk(tour, &error) < 0) {
				fprintf(stderr, "%s: %s\n", leg->name,
					rocstrap_error_message(error));
				exit(1);
			}
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static struct tour tours[THREADS];
	pthread_t threads[THREADS];
	AUTO_POOL(pool);

	if (argc != 4)
		return 2;
	/* ThreadSanitizer does not see the loader map memory. If the plugin came to lie where
	 * another thread's memory had been, its constructor would seem to race with that thread. */
	if (!dlopen(argv[2], RTLD_LAZY))
		return 2;
	for (int i = 0; i < THREADS; i++) {
		tours[i] = (struct tour){ .sysroot = argv[1],
					  .plugin = argv[2],
					  .view = pool_printf(pool, "%s%d", argv[3], i) };
		if (pthread_create(&threads[i], NULL, walk, &tours[i]))
			return 1;
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 1; i < THREADS; i++)
		if (!text_equal(tours[i].seen, tours[0].seen))
			return 1;
	fputs(tours[0].seen, stdout);
	return 0;
}
