#include "pjrt/messages.h"

#define NEWER_PLUGIN \
	"Install a newer plugin (`rocstrap install`), or export the program with the plugin's release of JAX."
#define NEEDS_HANDLER \
	"Only JAX's Python packages register these handlers. Run this program through JAX, or export it without the " \
	"call."
#define USE_VIEW "Run `rocstrap doctor`; `rocstrap install` brings a ROCm that has every part."

static const struct known_message known[] = {
	{ "xla-flag-unknown", "Unknown flag in XLA_FLAGS", ROCSTRAP_ERROR_ARGUMENT,
	  "XLA_FLAGS holds a flag that this plugin does not have",
	  "Remove it from XLA_FLAGS; flags change with each plugin." },
	{ "xla-flag-unknown", "Unknown flags in XLA_FLAGS", ROCSTRAP_ERROR_ARGUMENT,
	  "XLA_FLAGS holds flags that this plugin does not have",
	  "Remove them from XLA_FLAGS; flags change with each plugin." },
	{ "gpu-refused", "is of unsupported AMDGPU version", ROCSTRAP_ERROR_NO_GPU, "XLA refuses this GPU's target",
	  NULL },
	{ "gpu-refused", "no supported devices found", ROCSTRAP_ERROR_NO_GPU, "XLA refuses every GPU that HIP shows",
	  NULL },
	{ "gpu-none", "No visible GPU devices", ROCSTRAP_ERROR_NO_GPU, "HIP shows XLA no GPU", NULL },
	{ "gpu-refused", "not supported by XLA service", ROCSTRAP_ERROR_NO_GPU,
	  "a GPU that XLA refuses comes before the others",
	  "Hide it with ROCR_VISIBLE_DEVICES; `rocstrap gpus` lists the GPUs in that order." },
	{ "solver-call", "handler registered for hipsolver", ROCSTRAP_ERROR_UNSUPPORTED,
	  "the program needs one of JAX's solver calls, which the PJRT plugin does not hold", NEEDS_HANDLER },
	{ "solver-call", "handler registered for lapack", ROCSTRAP_ERROR_UNSUPPORTED,
	  "the program needs one of JAX's solver calls, which the PJRT plugin does not hold", NEEDS_HANDLER },
	{ "custom-call", "No FFI handler registered", ROCSTRAP_ERROR_UNSUPPORTED,
	  "the program needs a custom call, such as one of JAX's solver calls, that the PJRT plugin does not hold",
	  NEEDS_HANDLER },
	{ "custom-call", "No registered implementation for", ROCSTRAP_ERROR_UNSUPPORTED,
	  "the program needs a custom call, such as one of JAX's solver calls, that the PJRT plugin does not hold",
	  NEEDS_HANDLER },
	{ "operation-unknown", "' is unknown", ROCSTRAP_ERROR_UNSUPPORTED,
	  "the program uses an operation that is newer than the plugin, or misspelt", NEWER_PLUGIN },
	{ "operation-unknown", "unregistered operation", ROCSTRAP_ERROR_UNSUPPORTED,
	  "the program uses an operation that is newer than the plugin, or misspelt", NEWER_PLUGIN },
	{ "operation-unknown", "Failed to deserialize StableHLO", ROCSTRAP_ERROR_UNSUPPORTED,
	  "the program's bytecode is newer than the plugin, or damaged", NEWER_PLUGIN },
	{ "option-unknown", "No such compile option", ROCSTRAP_ERROR_ARGUMENT, "this plugin has no such XLA flag",
	  "Remove the option; flags change with each plugin." },
	{ "option-unknown", "Unexpected option name", ROCSTRAP_ERROR_ARGUMENT, "this plugin has no such client option",
	  "Remove the option." },
	{ "option-unknown", "but expected type index", ROCSTRAP_ERROR_ARGUMENT, "a client option has the wrong type",
	  "Write a switch as true or false, and a fraction with a point." },
	{ "bitcode-missing", "bitcode module not found", ROCSTRAP_ERROR_NOT_FOUND,
	  "XLA cannot find ROCm's device bitcode", USE_VIEW },
	{ "lld-missing", "unable to find ld.lld", ROCSTRAP_ERROR_NOT_FOUND,
	  "XLA cannot find ld.lld, and does not search PATH whatever it says",
	  "Install your distribution's lld package." },
	{ "lld-failed", "execute fail", ROCSTRAP_ERROR_PLUGIN, "the linker failed on a kernel", USE_VIEW },
	{ "bitcode-too-new", "(Producer: '", ROCSTRAP_ERROR_UNSUPPORTED,
	  "the device bitcode is newer than the LLVM that reads it",
	  "Use a plugin and a ROCm of one release: `rocstrap install`." },
	{ "tmpdir-unwritable", "Unable to locate a temporary directory", ROCSTRAP_ERROR_IO,
	  "XLA has no temporary directory", "Set TMPDIR to a directory that you can write." },
	{ "library-missing", "Could not load dynamic library", ROCSTRAP_ERROR_NOT_FOUND,
	  "a library that XLA opens late is missing", USE_VIEW },
	{ "library-missing", "cannot open shared object file", ROCSTRAP_ERROR_NOT_FOUND, "a library is missing",
	  USE_VIEW },
	{ "library-version", "in HIP DSO", ROCSTRAP_ERROR_UNSUPPORTED,
	  "this HIP lacks a function that the plugin needs", USE_VIEW },
	{ "device-code-missing", "hipErrorInvalidImage", ROCSTRAP_ERROR_NOT_FOUND,
	  "ROCm has no device code for this GPU", "Run `rocstrap install` on this machine." },
	{ "device-code-missing", "No paths matched", ROCSTRAP_ERROR_NOT_FOUND, "rocBLAS has no kernels for this GPU",
	  "Run `rocstrap install` on this machine." },
	{ "llvm-shared", "registered more than once", ROCSTRAP_ERROR_CONFLICT, "two copies of LLVM met in one process",
	  "Use a ROCm with a private LLVM: `rocstrap install`." },
	{ "needs-library", "GEMM is not supported by cublasLt", ROCSTRAP_ERROR_UNSUPPORTED,
	  "hipBLASLt has no such matrix product for this target", PLAIN_PRODUCTS_REMEDY },
	{ "out-of-memory", "Out of memory", ROCSTRAP_ERROR_MEMORY, "the device is out of memory",
	  "Use smaller arrays, stop other jobs on the GPU, or raise XLA_PYTHON_CLIENT_MEM_FRACTION." },
	{ "program-malformed", "Unable to parse module assembly", ROCSTRAP_ERROR_FORMAT,
	  "the program is not valid StableHLO",
	  "Correct it at that position. Export one with jax.jit(f).lower(*args).as_text()." },
};

const struct known_message *messages_find(const char *text)
{
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (strstr(text, known[i].text))
			return &known[i];
	return NULL;
}

const char *messages_line(struct pool *pool, const char *log, const char *text)
{
	const char *start = strstr(log, text), *stamp_end;
	const char *line;

	if (!start)
		return NULL;
	while (start > log && start[-1] != '\n')
		start--;
	line = pool_strndup(pool, start, strcspn(start, "\n"));
	stamp_end = text_matches(line, "[IWEF][0-9][0-9][0-9][0-9] *|20[0-9][0-9]-*") ? strstr(line, "] ") : NULL;
	return text_trim(pool, stamp_end ? stamp_end + 2 : line);
}

const char *messages_last_words(struct pool *pool, const char *log)
{
	static const char *const fatal[] = {
		"Check failed", "\nF0", "\nF1", ": F ", "LLVM ERROR", "what():", "error:"
	};
	const struct known_message *message = messages_find(log);
	string_list lines = text_split(pool, log, "\n");

	for (size_t i = 0; i < COUNT_OF(fatal); i++) {
		const char *at = strstr(log, fatal[i]);

		if (at)
			return *at == '\n' ? messages_line(pool, at + 1, "") : messages_line(pool, log, fatal[i]);
	}
	if (message)
		return messages_line(pool, log, message->text);
	/* The last line that is neither routine nor part of a stack dump. */
	while (lines.count--)
		if (!text_matches(lines.items[lines.count], "[ \t*#]*|[IW][0-9][0-9][0-9][0-9] *|WARNING: All log*"))
			return messages_line(pool, lines.items[lines.count], "");
	return NULL;
}

void messages_to_error(const char *text, int code, rocstrap_error **err)
{
	const struct known_message *message = messages_find(text);
	/* XLA blames version skew for every syntax error. */
	const char *hint = strstr(text, "\n\nCallers to this");
	AUTO_POOL(pool);

	if (!hint)
		hint = strstr(text, "Suspected Python Code Location");

	text = text_trim(pool, hint ? pool_strndup(pool, text, hint - text) : text);
	if (pool->failed)
		error_store_no_memory(err);
	else if (message)
		error_store(err, message->code, message->remedy, "%s (XLA says: %s)", message->meaning, text);
	else
		error_store(err, code, NULL, "%s", text);
}
