/* What XLA says of programs that it refuses. */
#include "pjrt/known_messages.h"

#include <rocstrap.h>

#define NEWER_FORM "the program uses a form of StableHLO that is newer than the plugin, or misspelt"
#define NEWER_BYTECODE "the program's bytecode is newer than the plugin"
#define FOREIGN_DIALECT \
	"the program is not pure StableHLO: it uses an MLIR dialect that XLA does not compile"

#define LOWER_IT "Have the tool that made it lower it all the way to StableHLO, and save that."
#define OLDER_JAX \
	"Export the program with an older JAX; 0.10 suits the CPU plugin. On a GPU, the plugin " \
	"of the exporting JAX release reads it too, and `rocstrap install` fetches the newest."

const struct known_message program_messages[] = {
	/* Calls that have no handler. */
	{
		.finding = FINDING_HOST_CALLBACK,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("No *registered*xla_*python_*callback"),
		.meaning =
			"the program has a host callback (jax.pure_callback, io_callback or "
			"jax.debug.print), which only the Python process that made it can answer",
		.remedy = "Take the callback out and export the program again; return a value "
			  "instead of printing it.",
	},
	{
		.finding = FINDING_SOLVER_CALL,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("No *registered* hipsolver_", "No *registered* hipsparse_",
			       "No *registered* hipblas_", "No *registered* hiphybrid_",
			       "No *registered* hip_", "No *registered* lapack_",
			       "No *registered* blas_", "No *registered* cusolver_",
			       "No *registered* cusparse_", "No *registered* cu_"),
		.meaning = "the program needs one of JAX's solver calls, which the PJRT plugin "
			   "does not hold",
		.remedy = "Their handlers are in AMD's Python plugin, which JAX and rocstrap's own "
			  "client load, and the drop-in plugin does not. Use one of those, or "
			  "export the program with platforms=[\"other\"] to avoid the call.",
	},
	{
		.finding = FINDING_PARTITIONS,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("No *registered* xla.sdy."),
		.meaning = "the program is split into partitions, as by shard_map or pmap, and was "
			   "not compiled for them",
		.remedy = "Export the whole module again, so that its mhlo.num_partitions is the "
			  "size of its mesh.",
	},
	{
		.finding = FINDING_CUSTOM_CALL,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("No FFI handler registered", "No registered implementation for"),
		.meaning = "the program makes a custom call for which the plugin has no handler",
		.remedy =
			"Register one with rocstrap_plugin_register_handler(), run the program in "
			"the framework that does, or export it without the call. If it was lowered "
			"for another platform, lower it for this one.",
	},

	/* Shapes. jax.export puts a shape_assertion into each program with symbolic shapes, and
	   converting that call would not help. */
	{
		.finding = FINDING_DYNAMIC_SHAPES,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("nbounded dynamism", "PadToStatic is not implemented",
			       "dynamic_*' op can't be translated to XLA HLO", "shape_assertion"),
		.meaning = "the program has dynamic shapes, and XLA compiles only static ones",
		.remedy = "Export it for concrete shapes, as jax.jit(f).lower(*args).as_text() "
			  "does, once for each size.",
	},
	{
		.finding = FINDING_PROGRAM_UNSUPPORTED,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("LayoutModeToXlaShape must be passed array shapes"),
		.meaning = "a parameter or result of @main is a tuple",
		.remedy = "Pass and return its arrays one by one.",
	},
	{
		.finding = FINDING_PROGRAM_UNSUPPORTED,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("input_strides_in_bytes must have equal sizes"),
		.meaning = "this plugin cannot transpose elements narrower than a byte",
		.remedy = "Convert them to 8 bits before the transposition.",
	},
	{
		.finding = FINDING_PROGRAM_UNSUPPORTED,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("`LessThan` is not serializable"),
		.meaning = "this plugin cannot save a program that sorts once it has run",
		.remedy = "Load the program anew, and serialise it before its first call.",
	},
	{
		.finding = FINDING_PROGRAM_UNSUPPORTED,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("in an unexpected memory space"),
		.meaning = "an input is in another kind of memory than its parameter names "
			   "(mhlo.memory_kind)",
		.remedy = "Export the program with its parameters in the device's memory.",
	},

	/* Valid StableHLO that XLA does not take. */
	{
		.finding = FINDING_PROGRAM_UNSUPPORTED,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("conversion requires module with `main` function"),
		.meaning = "the program has no function named @main, which is where XLA starts",
		.remedy = "Rename the function that is to run to @main.",
	},
	{
		.finding = FINDING_PROGRAM_MALFORMED,
		.code = ROCSTRAP_ERROR_FORMAT,
		.texts = TEXTS("see current operation*dense_resource<__elided__>"),
		.meaning = "the program was printed without the values of its large constants",
		.remedy =
			"Save it again without eliding them, as jax.jit(f).lower(*args).as_text() "
			"does.",
	},
	{
		.finding = FINDING_PROGRAM_UNSUPPORTED,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("Only dense elements attr are supported"),
		.meaning = "a constant is not written as dense<...>, but for example as a "
			   "dense_resource, and this plugin reads no other form",
		.remedy = "Export the program with its constants inline, or with its weights as "
			  "parameters.",
	},
	{
		.finding = FINDING_PROGRAM_UNSUPPORTED,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("uniform_*quantize' op can't be translated to XLA HLO"),
		.meaning = "the program has quantized types, which XLA does not compile",
		.remedy = "Turn them into integers and floats, as `stablehlo-opt "
			  "--stablehlo-legalize-quant-to-math` does.",
	},
	{
		.finding = FINDING_PROGRAM_UNSUPPORTED,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("HLO opcode `*` is not supported by XLA:CPU"),
		.meaning = "the CPU backend lacks one of the program's operations",
		.remedy = "Take that operation out. In place of send and recv to the host, use "
			  "results and parameters.",
	},

	/* Dialects and versions. Newer plugins have the dialect sdy, so it is not a foreign one. */
	{
		.finding = FINDING_OPERATION_UNKNOWN,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("Dialect `sdy' not found"),
		.meaning = NEWER_FORM,
		.remedy = OLDER_JAX,
	},
	{
		.finding = FINDING_OPERATION_UNKNOWN,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("dialect 'sdy' is unknown"),
		.meaning = NEWER_BYTECODE,
		.remedy = OLDER_JAX,
	},
	{
		.finding = FINDING_FOREIGN_DIALECT,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("error: dialect '*' is unknown", "error: Dialect `*' not found",
			       "error: *with*unregistered dialect"),
		.meaning = FOREIGN_DIALECT,
		.remedy = LOWER_IT,
	},
	{
		.finding = FINDING_OPERATION_UNKNOWN,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("elements hex data size is invalid*xi1>"),
		.meaning = "the program writes a constant of booleans in a form that is newer or "
			   "older than the plugin's",
		.remedy = "Save it as bytecode, in which the form is the same: "
			  "jax.jit(f).lower(*args).compiler_ir().operation.write_bytecode(file).",
	},
	{
		.finding = FINDING_OPERATION_UNKNOWN,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("unknown vhlo attribute code: 23"),
		.meaning = "the collectives of a shard_map or pmap name the axes of a mesh, which "
			   "is newer than the plugin",
		.remedy = "Export the program with JAX_USE_RGV3=0 in the environment.",
	},
	{
		.finding = FINDING_OPERATION_UNKNOWN,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("unregistered operation 'vhlo.", "unknown vhlo * code"),
		.meaning = NEWER_BYTECODE,
		.remedy = "Convert it to the plugin's version of StableHLO, with "
			  "jaxlib.mlir.dialects.stablehlo.serialize_portable_artifact_str(bytecode,"
			  " version). "
			  "Or: " OLDER_JAX,
	},
	{
		.finding = FINDING_OPERATION_UNKNOWN,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("error: unknown * code: ", "is newer than the current version"),
		.meaning = NEWER_BYTECODE,
		.remedy = OLDER_JAX,
	},
	{
		.finding = FINDING_PROGRAM_MALFORMED,
		.code = ROCSTRAP_ERROR_FORMAT,
		.texts = TEXTS("' is unknown (tried '"),
		.meaning = "the program is not valid StableHLO",
		.remedy = "Correct it at that position. Export one with "
			  "jax.jit(f).lower(*args).as_text().",
	},
	{
		.finding = FINDING_OPERATION_UNKNOWN,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("custom op '*' is unknown", "unregistered operation",
			       "error: unknown *attribute", "error: unknown * type"),
		.meaning = NEWER_FORM,
		.remedy = OLDER_JAX,
	},
	{
		.finding = FINDING_FOREIGN_DIALECT,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("'arith.*unsupported op for export to XLA",
			       "'tensor.*unsupported op for export to XLA",
			       "'shape.*unsupported op for export to XLA",
			       "'arith.*op can't be translated to XLA HLO"),
		.meaning = FOREIGN_DIALECT,
		.remedy = LOWER_IT,
	},
	{
		.finding = FINDING_OPERATION_UNKNOWN,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("Failed to deserialize StableHLO"),
		.meaning = "the program's bytecode is newer than the plugin, or damaged",
		.remedy = OLDER_JAX,
	},

	/* What the parser says of any program that it refuses, so these come last. */
	{
		.finding = FINDING_PROGRAM_MALFORMED,
		.code = ROCSTRAP_ERROR_FORMAT,
		.texts = TEXTS("note: in bytecode version"),
		.meaning = "the program's bytecode is damaged, or newer than the plugin",
		.remedy = "Check that the file is whole. If it is: " OLDER_JAX,
	},
	{
		.finding = FINDING_PROGRAM_MALFORMED,
		.code = ROCSTRAP_ERROR_FORMAT,
		.texts =
			TEXTS("Unable to parse module assembly", "Failed to parse using StableHLO"),
		.meaning = "the program is not valid StableHLO to this plugin",
		.remedy = "Correct it at that position. If a tool wrote it so, the form may be "
			  "newer than the "
			  "plugin. " OLDER_JAX,
	},
	{ 0 },
};
