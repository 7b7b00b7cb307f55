/* Slurm's PMIx publishes nothing, but fetches what a rank has committed when another asks for it
 * (a "direct modex"), with no fence. So a reader must say whose key it wants. */
#include "group/pmix_store.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
	ANSWER_SECONDS = 1,
	FAREWELL_SECONDS = 10,
};

/* Slurm holds a request back until its rank has committed something, which may be never, and
 * ignores PMIx's time limit. So requests do not block, and one may outlive the wait for it. */
struct request {
	pthread_mutex_t lock;
	sem_t answered;
	bool is_overdue;
	struct pmix_process owner;
	struct pmix_key key;
	int status;
	struct group_value value; /* its data is NULL if the answer could not be copied */
};

struct direct_store {
	struct pmix_store *pmix;
	struct request farewell;
	struct request requests[]; /* one for each rank */
};

static int commit(const struct pmix_store *store, struct pmix_key key, const void *data,
		  size_t size, rocstrap_error **err)
{
	struct pmix_datum datum;
	int status;

	if (pmix_wrap(data, size, &datum, err) < 0)
		return -1;
	status = store->library.put(PMIX_SCOPE_GLOBAL, key.text, &datum);
	free(datum.bytes.data);
	if (status == PMIX_OK)
		status = store->library.commit();
	return pmix_check(&store->library, status, "put a key into", err);
}

static int put(void *state, const char *key, const void *data, size_t size, rocstrap_error **err)
{
	const struct direct_store *store = state;

	return commit(store->pmix, pmix_key_of(store->pmix, key), data, size, err);
}

/* On PMIx's thread, which keeps the datum. */
static void take_answer(int status, struct pmix_datum *datum, void *user)
{
	struct request *request = user;
	struct group_value lent;

	request->status = status;
	request->value = (struct group_value){ 0 };
	if (status == PMIX_OK && pmix_unwrap(datum, &lent, NULL) == 0) {
		request->value = (struct group_value){ calloc(lent.size + 1, 1), lent.size };
		if (request->value.data)
			memcpy(request->value.data, lent.data, lent.size);
	}
	sem_post(&request->answered);
}

static void take_farewell(int status, void *user)
{
	struct request *request = user;

	request->status = status;
	sem_post(&request->answered);
}

static void await_answer(struct request *request, int seconds)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += seconds;
	request->is_overdue = TEMP_FAILURE_RETRY(sem_timedwait(&request->answered, &deadline)) < 0;
}

/* Whether PMIx still holds the request. A late answer is dropped. */
static bool is_pending(struct request *request)
{
	if (request->is_overdue && sem_trywait(&request->answered) == 0) {
		free(request->value.data);
		request->is_overdue = false;
	}
	return request->is_overdue;
}

/* A rank that does not answer has no keys so far. */
static int ask_rank(struct direct_store *store, uint32_t rank, struct pmix_key key,
		    struct group_value *value, rocstrap_error **err)
{
	static const struct pmix_entry refresh = { "pmix.get.refresh",
						   .value = { PMIX_TYPE_BOOL, .flag = true } };
	const struct pmix_library *library = &store->pmix->library;
	struct request *request = &store->requests[rank];
	int status;

	*value = (struct group_value){ 0 };
	if (is_pending(request))
		return 0;
	request->owner = store->pmix->self;
	request->owner.rank = rank;
	request->key = key;
	status = library->start_get(&request->owner, request->key.text, &refresh, 1, take_answer,
				    request);
	if (status == PMIX_OK) {
		await_answer(request, ANSWER_SECONDS);
		status = request->is_overdue ? PMIX_TIMED_OUT : request->status;
	}
	if (status == PMIX_ABSENT || status == PMIX_TIMED_OUT)
		return 0;
	if (pmix_check(library, status, "get a key from", err) < 0)
		return -1;
	*value = request->value;
	return value->data ? 0 : error_no_memory(err);
}

/* A node fetches a rank's keys anew only when it misses one, so without a miss a key that is
 * replaced would stay as it was first seen. */
static int ask_rank_afresh(struct direct_store *store, uint32_t rank, struct pmix_key key,
			   struct group_value *value, rocstrap_error **err)
{
	if (ask_rank(store, rank, key, value, err) < 0)
		return -1;
	if (!value->data)
		return 0;
	free(value->data);
	if (ask_rank(store, rank, pmix_key_of(store->pmix, "never.put"), value, err) < 0)
		return -1;
	return ask_rank(store, rank, key, value, err);
}

static int try_get_from(void *state, int writer, const char *key, struct group_value *value,
			rocstrap_error **err)
{
	struct direct_store *store = state;
	int result;

	pthread_mutex_lock(&store->requests[writer].lock);
	result = ask_rank_afresh(store, writer, pmix_key_of(store->pmix, key), value, err);
	pthread_mutex_unlock(&store->requests[writer].lock);
	return result;
}

/* Whether the store must stay allocated: a request cannot be withdrawn, and PMIx goes on running in
 * a host that uses MPI. */
static bool is_held(struct direct_store *store)
{
	for (int rank = 0; rank < store->pmix->ranks; rank++)
		if (is_pending(&store->requests[rank]))
			return true;
	return is_pending(&store->farewell);
}

/* A node's keys go with its last rank, so each stays until the others have read all they need. */
static void close_store(void *state)
{
	struct direct_store *store = state;
	struct pmix_store *pmix = store->pmix;
	/* Under Slurm, a fence that collects nothing waits only for the ranks of its own node. */
	static const struct pmix_entry collect = { "pmix.collect",
						   .value = { PMIX_TYPE_BOOL, .flag = true } };

	if (pmix->library.start_fence(NULL, 0, &collect, 1, take_farewell, &store->farewell) ==
	    PMIX_OK)
		await_answer(&store->farewell, FAREWELL_SECONDS);
	if (!is_held(store))
		free(store);
	pmix_store_close(pmix);
}

static const struct group_store_calls calls = {
	.try_get_from = try_get_from,
	.put = put,
	.replace = put,
	.close = close_store,
};

/* A rank cannot get the keys of its own earlier programs, though the others can. So it counts its
 * turns in the node's folder for this step, which the launcher removes. */
static int take_turn(const rocstrap_context *ctx, struct pmix_store *pmix, rocstrap_error **err)
{
	const char *folder = context_variable(ctx, "PMIX_SERVER_TMPDIR");
	AUTO_POOL(pool);

	if (!folder)
		return error_set(err, UNSUPPORTED, PMIX_REMEDY,
				 "the launcher's PMIx publishes nothing, and has no folder");
	for (;; pmix->turn++) {
		const char *mark = path_join(pool, folder, pmix_turn_key(pmix).text);

		if (pool_check(pool, err) < 0)
			return -1;
		if (mkdir(mark, S_IRWXU) == 0)
			return 0;
		if (errno != EEXIST)
			return error_set(
				err, IO, PMIX_REMEDY,
				"cannot write in %s, the folder of the launcher's PMIx: %s", folder,
				text_errno(pool, errno));
	}
}

int pmix_direct_start(const rocstrap_context *ctx, struct pmix_store *pmix, struct group_store *out,
		      rocstrap_error **err)
{
	struct direct_store *store;

	if (take_turn(ctx, pmix, err) < 0)
		return -1;
	/* From its first commit on, the others' requests for this rank's keys are answered. */
	if (commit(pmix, pmix_turn_key(pmix), NULL, 0, err) < 0)
		return -1;
	store = calloc(1, sizeof *store + pmix->ranks * sizeof *store->requests);
	if (!store)
		return error_no_memory(err);
	store->pmix = pmix;
	sem_init(&store->farewell.answered, 0, 0);
	for (int rank = 0; rank < pmix->ranks; rank++) {
		pthread_mutex_init(&store->requests[rank].lock, NULL);
		sem_init(&store->requests[rank].answered, 0, 0);
	}
	*out = (struct group_store){ &calls, store };
	return 0;
}
