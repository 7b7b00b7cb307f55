#include "doctor/harmless.h"

#define HIDDEN "*"
#define DIGITS "0123456789"
#define WORD_ENDS BLANKS "!\"#$&'()*,:;<=>?[]`{|}"
#define URL_ENDS BLANKS "\"'`"

#define REPORTED_VARIABLES \
	"*_VISIBLE_DEVICES|HSA_*|HIP_*|ROCM_*|LLVM_PATH|XLA_*|LD_LIBRARY_PATH|LD_PRELOAD|" \
	"ROCSTRAP_ENV"
/* Within a path even a common word may be somebody's name, so only these pass. */
#define USUAL_FOLDERS \
	".|..|~|.cache|.config|.info|.local|.venv|amdgcn|amdgpu|bin|bitcode|class|conda|core|" \
	"current|dev|dist-packages|dri|envs|etc|hip|home|include|kfd|lib|lib64|libexec|library|" \
	"local|" \
	"mnt|module|nodes|opt|proc|scratch|share|shm|site|site-packages|sys|tmp|topology|usr|var|" \
	"venv|" \
	"views|wheels|x86_64-linux-gnu|card[0-9]|renderD[0-9][0-9][0-9]|dxg|ocml.bc"
/* How the names of ROCm's and XLA's files and packages begin. */
#define SOFTWARE \
	"lib*.so*|rocm*|_rocm*|rocstrap*|llvm*|clang*|ld.lld*|lld*|python*|jax*|xla_*|hip*|roc*|" \
	"miopen*|gfx*"
/* What the libraries call their errors, symbol versions and source files, and XLA its flags. */
#define LIBRARY_TERMS \
	"hipError[A-Z]*|HIP_ERROR_*|HSA_STATUS_*|rocblas_status_*|miopenStatus*|GLIBC_[0-9]*|" \
	"GLIBCXX_[0-9]*|CXXABI_[0-9]*|--xla_[a-z]*"

/* From tools/list-words: sorted, and in lower case. */
extern const char *const own_words[];
extern const size_t own_word_count;

/* Harmless, though none of our messages has them. */
static const char other_words[] =
	"almalinux|alpine|amzn|arch|azurelinux|centos|debian|fedora|gentoo|linuxmint|manjaro|nixos|"
	"ol|opensuse-leap|opensuse-tumbleweed|pop|rhel|rocky|sles|ubuntu|"
	"hsa_enable_sdma|hsa_enable_ipc_mode_legacy|hsa_force_fine_grain_pcie|hsa_no_scratch_"
	"reclaim|"
	"hsa_xnack|hip_force_dev_kernarg|hip_launch_blocking|hip_platform|"
	"aborted|denied|fault|illegal|instinct|instruction|permitted|segmentation|such|undefined";

static int compare_words(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool is_known(struct pool *pool, const char *word)
{
	const char *lower = text_lower(pool, word);

	if (bsearch(&lower, own_words, own_word_count, sizeof lower, compare_words))
		return true;
	return text_matches(lower, other_words);
}

static bool consists_of(const char *word, const char *characters)
{
	return word[strspn(word, characters)] == '\0';
}

/* Such as 7.2.0rc1 or 0.10.2+rocm7. Four plain numbers may be a host's address. */
static bool is_version(const char *word)
{
	if (!text_matches(word, "[0-9]*.[0-9]*"))
		return false;
	if (consists_of(word, DIGITS "."))
		return !text_matches(word, "*.*.*.*");
	return consists_of(word, DIGITS ".+-abcdefmoprstv");
}

static bool is_target(const char *word)
{
	const char *number = text_after(word, "gfx");

	return number && text_matches(number, "[0-9]*") && consists_of(number, DIGITS "abcdefX");
}

static bool is_part_of_software(struct pool *pool, const char *part)
{
	const char *library = text_after(part, "lib");

	if (consists_of(part, DIGITS) || is_target(part) || is_known(pool, part))
		return true;
	if (library && is_known(pool, library))
		return true;
	return text_matches(part, "rocm[0-9]|rocm[0-9][0-9]|python3");
}

/* Such as libamdhip64.so.7 or rocm-7.2.0. */
static bool is_software(struct pool *pool, const char *word)
{
	string_list parts = text_split(pool, word, "._+-");

	if (!text_matches(word, SOFTWARE))
		return false;
	FOR_EACH(part, parts)
		if (!is_part_of_software(pool, *part))
			return false;
	return true;
}

static bool is_harmless_word(struct pool *pool, const char *word)
{
	const char *without_dashes = word + strspn(word, "-");

	if (consists_of(word, "%+-.\\_") || consists_of(without_dashes, DIGITS "%"))
		return true;
	if (is_known(pool, without_dashes) || is_version(word) || is_software(pool, word))
		return true;
	return text_matches(word, LIBRARY_TERMS);
}

static const char *shown_path(struct pool *pool, const char *path)
{
	string_list pieces = { 0 };

	for (;;) {
		size_t length = strcspn(path, "/");
		const char *name = pool_strndup(pool, path, length);
		bool harmless =
			!length || text_matches(name, USUAL_FOLDERS) || is_software(pool, name);

		list_add(pool, &pieces, harmless ? name : HIDDEN);
		if (!path[length])
			return list_join(pool, &pieces, "/");
		path += length + 1;
	}
}

static const char *shown_word(struct pool *pool, const char *word)
{
	if (strchr(word, '/'))
		return shown_path(pool, word);
	return is_harmless_word(pool, word) ? word : HIDDEN;
}

static const char *shown_words(struct pool *pool, const char *text)
{
	string_list pieces = { 0 };

	while (*text) {
		size_t length = strcspn(text, WORD_ENDS);

		if (text_after(text + length, "://")) {
			list_add(pool, &pieces, HIDDEN);
			text += strcspn(text, URL_ENDS);
			continue;
		}
		/* A full stop belongs to the sentence. */
		if (length > 1 && text[length - 1] == '.')
			length--;
		list_add(pool, &pieces, shown_word(pool, pool_strndup(pool, text, length)));
		text += length;

		size_t gap = strspn(text, WORD_ENDS);
		list_add(pool, &pieces, pool_strndup(pool, text, gap));
		text += gap;
	}
	return list_join(pool, &pieces, "");
}

/* A blank or a bracket in a path would make words of its parts, and words pass more easily. So the
 * paths that variables hold are found first, and judged whole. */
static const char *with_paths_judged(const rocstrap_context *ctx, struct pool *pool,
				     const char *text)
{
	FOR_EACH(variable, ctx->variables) {
		const char *equals = strchr(*variable, '=');
		string_list paths = text_split(pool, equals ? equals + 1 : NULL, ":");

		FOR_EACH(path, paths)
			if (text_matches(*path, "/[!/]*") && strpbrk(*path, WORD_ENDS))
				text = text_replace(pool, text, *path, shown_path(pool, *path));
	}
	return text;
}

const char *harmless_text(const rocstrap_context *ctx, struct pool *pool, const char *text)
{
	if (!text)
		return NULL;
	return shown_words(pool, with_paths_judged(ctx, pool, text_redact(pool, text)));
}

string_list harmless_variables(const rocstrap_context *ctx, struct pool *pool)
{
	string_list shown = { 0 };

	FOR_EACH(variable, ctx->variables) {
		const char *name = pool_strndup(pool, *variable, strcspn(*variable, "="));

		if (!text_matches(name, REPORTED_VARIABLES))
			continue;
		/* What an unknown variable holds may be a secret, even if it is a number. */
		if (is_known(pool, name))
			list_add(pool, &shown, harmless_text(ctx, pool, *variable));
		else
			list_add(pool, &shown, HIDDEN "=" HIDDEN);
	}
	return shown;
}
