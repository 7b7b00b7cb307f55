#include "pjrt/messages.h"

/* What XLA adds to every error of its parser, whatever the cause. */
#define SKEW_HINT "Failed to parse using StableHLO v"
#define LIBRARY_ERROR \
	"*rocBLAS error*|*rocblaslt error*|*hipBLASLt error*|*MIOpen Error*|*MIOpen(*): Error*"
/* A line of the log starts with its level and the date, or in older plugins with the year. */
#define STAMPED_LINE "[IWEF][0-9][0-9][0-9][0-9] *|20[0-9][0-9]-*"
/* Information, warnings, and the parts of a stack dump. */
#define ROUTINE_LINE "[ \t*#]*|[IW][0-9][0-9][0-9][0-9] *|WARNING: All log*"

enum {
	LINE_SHOWN = 2000, /* XLA quotes whole operations, constants included */
	LIBRARY_LINES_MAX = 8,
};

static bool line_holds(const char *line, const char *end, const char *pattern)
{
	while (*pattern) {
		size_t length = strcspn(pattern, "*");

		line = memmem(line, end - line, pattern, length);
		if (!line)
			return false;
		line += length;
		pattern += length;
		pattern += strspn(pattern, "*");
	}
	return true;
}

/* The start of the first line that holds `pattern`, or NULL. */
static const char *find_line(const char *text, const char *pattern)
{
	while (*text) {
		const char *end = strchrnul(text, '\n');

		if (line_holds(text, end, pattern))
			return text;
		text = *end ? end + 1 : end;
	}
	return NULL;
}

/* The start of a line that holds one of the message's texts, or NULL. */
static const char *find_message(const char *text, const struct known_message *message)
{
	for (const char *const *pattern = message->texts; *pattern; pattern++) {
		const char *line = find_line(text, *pattern);

		if (line)
			return line;
	}
	return NULL;
}

const struct known_message *messages_find_in(const struct known_message *table, const char *text)
{
	for (const struct known_message *message = table; message->texts; message++)
		if (find_message(text, message))
			return message;
	return NULL;
}

const struct known_message *messages_find(const char *text)
{
	const struct known_message *message = messages_find_in(program_messages, text);

	return message ? message : messages_find_in(setup_messages, text);
}

const char *messages_plain_line(struct pool *pool, const char *text)
{
	const char *line = pool_strndup(pool, text, strcspn(text, "\n"));
	const char *stamp_end = strstr(line, "] ");

	if (stamp_end && text_matches(line, STAMPED_LINE))
		line = stamp_end + strlen("] ");
	return text_trim(pool, line);
}

/* The start of the line in which a process announces that it is about to abort, or NULL. */
static const char *find_fatal_line(const char *log)
{
	/* The most telling come first. An F and a month start a fatal line of XLA's log. */
	static const char *const marks[] = { "Check failed", "\nF0",    "\nF1",  ": F ",
					     "LLVM ERROR",   "what():", "error:" };

	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		const char *mark = strstr(log, marks[i]);
		const char *newline;

		if (!mark)
			continue;
		newline = memrchr(log, '\n', mark - log + 1);
		return newline ? newline + 1 : log;
	}
	return NULL;
}

const char *messages_last_words(struct pool *pool, const char *log)
{
	const char *fatal_line = find_fatal_line(log);
	const struct known_message *message;
	string_list lines;

	if (fatal_line)
		return messages_plain_line(pool, fatal_line);
	message = messages_find(log);
	if (message)
		return messages_plain_line(pool, find_message(log, message));
	lines = text_split(pool, log, "\n");
	for (size_t i = lines.count; i > 0; i--)
		if (!text_matches(lines.items[i - 1], ROUTINE_LINE))
			return messages_plain_line(pool, lines.items[i - 1]);
	return NULL;
}

static const char *shortened(struct pool *pool, const char *line)
{
	if (strlen(line) <= LINE_SHOWN)
		return line;
	return pool_printf(pool, "%.*s...", LINE_SHOWN, line);
}

/* Once the list is full, its first half stays and its second half holds the latest lines. */
static void keep_line(struct pool *pool, string_list *kept, const char *line)
{
	const size_t half = LIBRARY_LINES_MAX / 2;

	if (list_has(kept, line))
		return;
	if (kept->count == LIBRARY_LINES_MAX) {
		const char **middle = kept->items + half;

		memmove(middle, middle + 1, (half - 1) * sizeof *middle);
		kept->count--;
	}
	list_add(pool, kept, line);
}

string_list messages_of_libraries(struct pool *pool, const char *log)
{
	string_list lines = text_split(pool, log, "\n");
	string_list kept = { 0 };

	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i];

		if (!text_matches(line, LIBRARY_ERROR))
			continue;
		line = text_trim(pool, line);
		/* "Could not initialize Tensile host:" has its reason on the next line. */
		if (text_ends_with(line, ":") && i + 1 < lines.count) {
			i++;
			line = pool_printf(pool, "%s %s", line, text_trim(pool, lines.items[i]));
		}
		keep_line(pool, &kept, shortened(pool, line));
	}
	return kept;
}

bool messages_graphs_asked_for(const char *flags)
{
	AUTO_POOL(pool);
	string_list words = text_split(pool, flags, BLANKS);
	bool asked = false;

	FOR_EACH(word, words) {
		const char *name = *word + strspn(*word, "-");
		const char *value = text_after(name, GRAPHS_FLAG "=");

		/* Older plugins call it this. */
		if (!value)
			value = text_after(name, "xla_gpu_graph_level=");
		/* An empty value or a zero, quoted or not, turns them off. */
		if (value)
			asked = value[strspn(value, "'\"0")] != '\0';
	}
	return asked;
}

static const char *cut_at(struct pool *pool, const char *text, const char *marker)
{
	const char *at = strstr(text, marker);

	return at ? pool_strndup(pool, text, at - text) : text;
}

/* Without XLA's guesses at the cause, and its advice to the developers of MLIR tools. */
static const char *without_noise(struct pool *pool, const char *text)
{
	string_list kept = { 0 };
	string_list lines;

	text = cut_at(pool, text, "\n\nCallers to this");
	text = cut_at(pool, text, "Suspected Python Code Location");
	/* An error of the whole module quotes the whole module. */
	text = cut_at(pool, text, "\n-:0:0: note: see current operation");
	lines = text_split(pool, text, "\n");
	FOR_EACH(line, lines) {
		const char *start = cut_at(pool, *line, ". If this is intended");

		if (lines.count > 1 && strstr(*line, SKEW_HINT))
			continue;
		if (strstr(*line, "note: Available dialects"))
			continue;
		list_add(pool, &kept, shortened(pool, start));
	}
	return text_trim(pool, list_join(pool, &kept, "\n"));
}

/* Adds the plugin's version of StableHLO, where that is the matter and XLA has told it. */
static const char *meaning_of(struct pool *pool, const struct known_message *message,
			      const char *text)
{
	const char *version = strstr(text, SKEW_HINT);

	if (!version || message->finding != FINDING_OPERATION_UNKNOWN)
		return message->meaning;
	version += strlen(SKEW_HINT);
	return pool_printf(pool, "%s; the plugin reads StableHLO up to version %.*s",
			   message->meaning, (int)strspn(version, "0123456789."), version);
}

void messages_to_error(const char *text, int code, rocstrap_error **err)
{
	const struct known_message *message = messages_find(text);
	AUTO_POOL(pool);
	const char *meaning = message ? meaning_of(pool, message, text) : NULL;
	const char *words = without_noise(pool, text);

	/* An earlier error stays, and must not get this one's finding. */
	if (!err || *err)
		return;
	if (pool_check(pool, err) < 0)
		return;
	if (!message) {
		error_store(err, code, NULL, "%s", words);
		return;
	}
	error_store(err, message->code, message->remedy, "%s (XLA says: %s)", meaning, words);
	error_mark(err, message->finding);
}
