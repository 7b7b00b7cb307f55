#include "install/lock_file.h"

#include "base/draft.h"
#include "base/file.h"

static int write_new_lock(struct pool *pool, const char *path, const char *text, bool durable,
			  bool *overtaken, rocstrap_error **err)
{
	unsigned flags = durable ? DRAFT_USERS | DRAFT_DURABLE : DRAFT_USERS;
	AUTO_DRAFT(draft);
	char *found;
	size_t size;

	if (draft_start(&draft, path, flags, err) < 0)
		return -1;
	fputs(text, draft.file);
	if (draft_close(&draft, err) < 0)
		return -1;
	/* Not every filesystem can give a file a second name. */
	if (!draft.temporary || file_link_first(draft.temporary, draft.destination, NULL) < 0)
		return draft_publish(&draft, err);
	if (file_read(pool, path, LOCK_MAX, &found, &size, err) < 0)
		return -1;
	*overtaken = !text_equal(found, text);
	return durable ? file_sync(path_parent(pool, draft.destination), err) : 0;
}

int lock_file_write(struct pool *pool, const struct installation *result, bool durable,
		    bool *overtaken, rocstrap_error **err)
{
	const char *text;

	if (!result->selection.lock || result->selection.follows_lock)
		return 0;
	text = lock_text(pool, &result->plan);
	if (!result->selection.upgrade)
		return write_new_lock(pool, result->selection.lock, text, durable, overtaken, err);
	return file_save(result->selection.lock, text, strlen(text), durable, err);
}
