/* rocstrap: from the amdgpu driver to a working XLA client. SPDX-License-Identifier: MIT
 *
 * A function that takes `err` returns 0, or -1 and an error to release with rocstrap_error_free().
 * `err` may be NULL; otherwise *err must be NULL on entry. Getters lend: what they return lives as
 * long as the object asked. Out-parameters give: release them with the matching _free(), which
 * accepts NULL. An index past the end gives NULL or -1. Objects may be released in any order.
 *
 * The comments name the usual error codes, without ROCSTRAP_ERROR_. Any function that takes `err`
 * can also fail with MEMORY. A "file error" is NOT_FOUND, PERMISSION, NO_SPACE or IO, after the
 * system's reason. A "plugin error" is one that XLA reports: its code is PLUGIN, unless rocstrap
 * knows the message and has a more exact one.
 *
 * The library never exits, prints, changes directory or installs signal handlers, and it keeps
 * plugins from installing any. Use a context from one thread at a time. Clients, executables and
 * buffers may be shared between threads. In a child that was forked after a client was created,
 * calls that need a plugin fail with ROCSTRAP_ERROR_CONFLICT, and releasing objects is harmless.
 */
#ifndef ROCSTRAP_H
#define ROCSTRAP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The library's version, such as "0.1.0". */
const char *rocstrap_version(void);

/* Errors */

typedef struct rocstrap_error rocstrap_error;

enum {
	ROCSTRAP_ERROR_MEMORY = 1,
	ROCSTRAP_ERROR_USAGE = 2,
	ROCSTRAP_ERROR_NOT_FOUND = 3,
	ROCSTRAP_ERROR_PERMISSION = 4,
	ROCSTRAP_ERROR_IO = 5,
	ROCSTRAP_ERROR_FORMAT = 6,
	ROCSTRAP_ERROR_NETWORK = 7,
	ROCSTRAP_ERROR_INTEGRITY = 8,
	ROCSTRAP_ERROR_UNSUPPORTED = 9,
	ROCSTRAP_ERROR_CONFLICT = 10,
	ROCSTRAP_ERROR_PLUGIN = 11,
	ROCSTRAP_ERROR_NO_GPU = 12,
	ROCSTRAP_ERROR_CANCELLED = 13,
	ROCSTRAP_ERROR_CRASHED = 14,
	ROCSTRAP_ERROR_NO_SPACE = 15,
	ROCSTRAP_ERROR_ARGUMENT = 16,
};

/* One of the codes above. */
int rocstrap_error_code(const rocstrap_error *error);
/* The code as the word that --json prints, such as "not-found". */
const char *rocstrap_error_name(const rocstrap_error *error);
/* What went wrong, in one or more lines. Never NULL. */
const char *rocstrap_error_message(const rocstrap_error *error);
/* What to do about it. Never NULL. */
const char *rocstrap_error_remedy(const rocstrap_error *error);
/* Releases the error. */
void rocstrap_error_free(rocstrap_error *error);

/* Contexts */

typedef struct rocstrap_context rocstrap_context;

/* Gives a context, which holds the settings of the calls that take it and a copy of the
 * process's variables. Later changes to those are not seen. Fails only with MEMORY. */
int rocstrap_context_new(rocstrap_context **out, rocstrap_error **err);
/* Releases the context. Objects that were made with it stay valid. */
void rocstrap_context_free(rocstrap_context *ctx);
/* Does what the command's flag of the same name does: "sysroot", "env", "rocm-path" or "plugin".
 * The setting "cache" is "on" or "off", for the compile cache of the clients made from here on.
 * A NULL value clears it. Fails with USAGE for another name or an empty or bad value, and with
 * NOT_FOUND if a sysroot is not a directory. */
int rocstrap_context_set(rocstrap_context *ctx, const char *name, const char *value,
			 rocstrap_error **err);
/* Changes the context's copy of a variable. A NULL value unsets it. Fails with USAGE if the name
 * is empty or holds '='. */
int rocstrap_context_setenv(rocstrap_context *ctx, const char *name, const char *value,
			    rocstrap_error **err);

enum {
	ROCSTRAP_NOTE = 0,
	ROCSTRAP_WARNING = 1,
	ROCSTRAP_ERROR = 2,
};

/* Receives what the command would print on standard error, on the thread that made the call. */
typedef void (*rocstrap_listener)(void *user, int severity, const char *message);
/* Has the context's notices passed to `listener`, with `user`. Without a listener, or with NULL,
 * they are dropped. */
void rocstrap_context_listen(rocstrap_context *ctx, rocstrap_listener listener, void *user);

/* GPUs. Everything here reads sysfs and loads no ROCm code. */

typedef struct rocstrap_gpus rocstrap_gpus;
typedef struct rocstrap_gpu rocstrap_gpu;

/* 1 if a HIP program would see at least one GPU; 0 if not, or if that cannot be told. ctx may be
 * NULL. Slurm's copy of ROCR_VISIBLE_DEVICES in a second mask does not count, here or in a scan,
 * since rocstrap_runtime_apply() removes it. */
int rocstrap_has_rocm(rocstrap_context *ctx);

/* Lists the AMD GPUs that the kernel shows, in node order. A machine without one gives an empty
 * list. Fails with FORMAT if the kernel shows more nodes than any machine has. */
int rocstrap_gpus_scan(rocstrap_context *ctx, rocstrap_gpus **out, rocstrap_error **err);
/* Releases the list and its GPUs. */
void rocstrap_gpus_free(rocstrap_gpus *gpus);
/* How many GPUs there are, with those that HIP would not see. */
size_t rocstrap_gpus_count(const rocstrap_gpus *gpus);
/* The GPU at `index`. */
const rocstrap_gpu *rocstrap_gpus_get(const rocstrap_gpus *gpus, size_t index);
/* 1 under WSL 2, where only the HSA runtime can list GPUs. */
int rocstrap_gpus_wsl(const rocstrap_gpus *gpus);

/* The facts about one GPU. An unknown string is NULL and an unknown number is -1. */

/* Its PCI address, such as "0000:05:00.0". */
const char *rocstrap_gpu_pci(const rocstrap_gpu *gpu);
/* Its target, such as "gfx942". */
const char *rocstrap_gpu_gfx(const rocstrap_gpu *gpu);
/* The target after HSA_OVERRIDE_GFX_VERSION. */
const char *rocstrap_gpu_effective_gfx(const rocstrap_gpu *gpu);
/* The name under which AMD's packages group its target. */
const char *rocstrap_gpu_family(const rocstrap_gpu *gpu);
/* Its product name. */
const char *rocstrap_gpu_name(const rocstrap_gpu *gpu);
/* The id by which ROCR_VISIBLE_DEVICES can name it, which starts with "GPU-". */
const char *rocstrap_gpu_uuid(const rocstrap_gpu *gpu);
/* The path of its DRM device, such as "/dev/dri/renderD128". */
const char *rocstrap_gpu_render_node(const rocstrap_gpu *gpu);
/* How many compute units it has. */
int rocstrap_gpu_compute_units(const rocstrap_gpu *gpu);
/* The size of its memory. For an integrated GPU, that is as much of the RAM as it can use. */
int64_t rocstrap_gpu_memory_bytes(const rocstrap_gpu *gpu);
/* 1 if it is part of the processor, and 0 if it is a card of its own. */
int rocstrap_gpu_integrated(const rocstrap_gpu *gpu);
/* Which partition of its package it is. A whole GPU is 0. */
int rocstrap_gpu_partition(const rocstrap_gpu *gpu);
/* How many partitions its package has. A whole GPU has 1. */
int rocstrap_gpu_partitions(const rocstrap_gpu *gpu);
/* The mode that divides the package's compute units, such as "CPX". */
const char *rocstrap_gpu_compute_partition(const rocstrap_gpu *gpu);
/* The mode that divides the package's memory, such as "NPS4". */
const char *rocstrap_gpu_memory_partition(const rocstrap_gpu *gpu);
/* Its number in the kernel's KFD topology. */
int rocstrap_gpu_node(const rocstrap_gpu *gpu);
/* The kernel driver that holds it, such as "amdgpu" or "vfio-pci". */
const char *rocstrap_gpu_driver(const rocstrap_gpu *gpu);
/* The number that HIP would give it, or -1 if HIP would not see it. */
int rocstrap_gpu_hip_index(const rocstrap_gpu *gpu);
/* Why HIP would not see it, in words; NULL if it would. */
const char *rocstrap_gpu_reason(const rocstrap_gpu *gpu);

/* ROCms outside our store. Finding them runs no program. */

typedef struct rocstrap_rocms rocstrap_rocms;
typedef struct rocstrap_rocm rocstrap_rocm;

/* Lists the machine's ROCms, best first. The list may be empty, and leaves out what cannot be
 * read. Fails only with MEMORY. */
int rocstrap_locate(rocstrap_context *ctx, rocstrap_rocms **out, rocstrap_error **err);
/* Releases the list and its ROCms. */
void rocstrap_rocms_free(rocstrap_rocms *rocms);
/* How many ROCms were found. */
size_t rocstrap_rocms_count(const rocstrap_rocms *rocms);
/* The ROCm at `index`. */
const rocstrap_rocm *rocstrap_rocms_get(const rocstrap_rocms *rocms, size_t index);
/* The plugin in $ROCM_LIBRARY_PATH or the active Python environment, or NULL. */
const char *rocstrap_rocms_plugin(const rocstrap_rocms *rocms);

/* The directory in which it lies, such as "/opt/rocm". */
const char *rocstrap_rocm_prefix(const rocstrap_rocm *rocm);
/* Who packaged it: "amd", "therock", "distro", "conda", "pip", "nix", "spack" or "custom". */
const char *rocstrap_rocm_kind(const rocstrap_rocm *rocm);
/* Its release, such as "7.2.0"; NULL if nothing tells. */
const char *rocstrap_rocm_version(const rocstrap_rocm *rocm);
/* The releases that it mixes, in words; NULL if its parts agree. */
const char *rocstrap_rocm_mixed(const rocstrap_rocm *rocm);
/* How many components it has. */
size_t rocstrap_rocm_component_count(const rocstrap_rocm *rocm);
/* The name of the component at `index`, such as "hip", "bitcode" or "lld". */
const char *rocstrap_rocm_component_name(const rocstrap_rocm *rocm, size_t index);
/* Where the component of that name lies; NULL if the ROCm lacks it. */
const char *rocstrap_rocm_component_path(const rocstrap_rocm *rocm, const char *name);
/* That component's version; NULL if the ROCm lacks it, or if its version is unknown. */
const char *rocstrap_rocm_component_version(const rocstrap_rocm *rocm, const char *name);
/* Does what `rocstrap view` does: fills `directory` with links that give `rocm` the layout of
 * AMD's own packages. Fails with CONFLICT if the directory holds files that are not a view's, or
 * with a file error. */
int rocstrap_rocm_view(rocstrap_context *ctx, const rocstrap_rocm *rocm, const char *directory,
		       rocstrap_error **err);

/* Installing */

/* Called as bytes arrive, and five times a second while none do. total starts at 0, and grows while
 * sizes become known. Return non-zero to cancel. */
typedef int (*rocstrap_progress)(void *user, uint64_t done, uint64_t total);

/* Does what `rocstrap install` does with `flags`, such as {"--gfx", "gfx942"}, in the helper
 * program. The environment becomes current and the context's choice. progress may be NULL, and
 * is given `user`. Fails as the command does: with USAGE for a bad flag, NOT_FOUND if no release
 * fits or the helper is missing, NETWORK, INTEGRITY, or a file error. Fails with CANCELLED if
 * `progress` asks for it, and with CRASHED if the helper dies. */
int rocstrap_install(rocstrap_context *ctx, const char *const *flags, size_t flag_count,
		     rocstrap_progress progress, void *user, rocstrap_error **err);

/* Runtimes: a choice of ROCm and PJRT plugin */

typedef struct rocstrap_runtime rocstrap_runtime;

/* Chooses a ROCm and a plugin as the command does. It loads nothing, and leaves the process as
 * it is. To find no plugin is no error. Fails, mostly with NOT_FOUND, if the context names an
 * environment, ROCm or plugin that cannot be used, or with a file error if the store cannot be
 * read. */
int rocstrap_runtime_select(rocstrap_context *ctx, rocstrap_runtime **out, rocstrap_error **err);
/* Releases the runtime. A plugin that was loaded from it stays valid. */
void rocstrap_runtime_free(rocstrap_runtime *runtime);
/* The environment's id, or NULL if none is in use. */
const char *rocstrap_runtime_environment(const rocstrap_runtime *runtime);
/* The plugin's path, or NULL if there is none. */
const char *rocstrap_runtime_plugin(const rocstrap_runtime *runtime);
/* Sets, in this process, the variables that the plugin and HIP read, which includes hiding the
 * GPUs that this runtime cannot use. This is the only call that changes the process's variables.
 * Like setenv(), it is unsafe while other threads read them. Call it before
 * rocstrap_plugin_load(). Fails with a file error if the ROCm needs a view and none can be
 * written. */
int rocstrap_runtime_apply(const rocstrap_runtime *runtime, rocstrap_error **err);

/* The doctor */

typedef struct rocstrap_findings rocstrap_findings;

/* Checks the whole chain from driver to plugin, and changes nothing. With a positive
 * `probe_seconds`, a child process then runs a small program within that time. A problem is a
 * finding, not an error: the call fails only as rocstrap_gpus_scan() does. */
int rocstrap_doctor(rocstrap_context *ctx, int probe_seconds, rocstrap_findings **out,
		    rocstrap_error **err);
/* Releases the findings. */
void rocstrap_findings_free(rocstrap_findings *findings);
/* How many findings there are, of all severities. */
size_t rocstrap_findings_count(const rocstrap_findings *findings);
/* The stable name of the finding at `index`, such as "library-missing". */
const char *rocstrap_findings_id(const rocstrap_findings *findings, size_t index);
/* Its severity: ROCSTRAP_NOTE, ROCSTRAP_WARNING or ROCSTRAP_ERROR. */
int rocstrap_findings_severity(const rocstrap_findings *findings, size_t index);
/* What was found, in words. */
const char *rocstrap_findings_message(const rocstrap_findings *findings, size_t index);
/* What to do about it. */
const char *rocstrap_findings_remedy(const rocstrap_findings *findings, size_t index);

/* Groups: the processes of one job, which are called ranks and are numbered from 0.
 *
 * Making a group waits until every rank has come, for $ROCSTRAP_MEET_TIMEOUT seconds (300). From
 * then on a thread watches the others, and the group fails if one has given no sign of life for
 * $ROCSTRAP_RANK_TIMEOUT seconds (30). Groups may be shared between threads. */

typedef struct rocstrap_group rocstrap_group;

/* Meets the other ranks through a folder that all of them see, which is made if need be. Jobs that
 * start in one folder at the same time each need their own $ROCSTRAP_JOB. Fails with PERMISSION if
 * nothing in the folder can be private, with CONFLICT if two jobs collide, with a file error,
 * or as rocstrap_group_from_callbacks() does. */
int rocstrap_group_from_folder(rocstrap_context *ctx, const char *folder, int rank, int ranks,
			       rocstrap_group **out, rocstrap_error **err);

/* Takes the rank and their number from the launcher that started this process, such as srun or
 * mpirun, and meets the others through its PMI-2 or PMIx. Release the group before the process
 * ends, or the launcher fails the job. PMI-2 serves one group in each process, and none beside MPI.
 * Fails with USAGE if there is no launcher, with UNSUPPORTED if it offers neither, with NOT_FOUND
 * if PMIx's library is missing, with IO if the launcher fails, or as
 * rocstrap_group_from_callbacks() does. */
int rocstrap_group_from_launcher(rocstrap_context *ctx, rocstrap_group **out, rocstrap_error **err);

/* A host's own store of keys, which must be empty at first. Keys are short and printable, and
 * values are any bytes. Several threads call at once, until the group and its clients are released.
 *
 * The two that get return 1 and a *value from malloc(), which the library frees; 0 if the key is
 * absent, after waiting at most `milliseconds` for it; or -1 if the store has failed. The one that
 * puts returns 0 or -1. For a key that is taken, it may keep either value or fail. */
typedef int (*rocstrap_key_get)(void *user, const char *key, int milliseconds, void **value,
				size_t *size);
typedef int (*rocstrap_key_try_get)(void *user, const char *key, void **value, size_t *size);
typedef int (*rocstrap_key_put)(void *user, const char *key, const void *value, size_t size);

/* Meets the other ranks through those callbacks. Fails with ARGUMENT for a bad rank, count or
 * timeout, with NOT_FOUND and their numbers if ranks never come, with CONFLICT if they disagree
 * about how many they are, and with IO if a callback fails. */
int rocstrap_group_from_callbacks(rocstrap_context *ctx, int rank, int ranks, rocstrap_key_get get,
				  rocstrap_key_try_get try_get, rocstrap_key_put put, void *user,
				  rocstrap_group **out, rocstrap_error **err);
/* Releases the group. The rank leaves once its clients are released too. That is no failure, but a
 * rank that still waits for it gives up after $ROCSTRAP_RANK_TIMEOUT seconds. */
void rocstrap_group_free(rocstrap_group *group);
/* Leaves now, whatever clients remain, for a host that exits without releasing them. Whatever needs
 * the other ranks fails from then on. The group must still be released. Repeating it is harmless.
 */
void rocstrap_group_leave(rocstrap_group *group);
/* This process's number. */
int rocstrap_group_rank(const rocstrap_group *group);
/* How many ranks there are. */
int rocstrap_group_ranks(const rocstrap_group *group);
/* Waits until every rank has called it as often as this one. Fails as rocstrap_group_check() does,
 * or with CRASHED if a rank has left instead. */
int rocstrap_group_barrier(rocstrap_group *group, rocstrap_error **err);
/* Fails with CRASHED, and the rank's number, if a rank has died or has called
 * rocstrap_group_abort(). Fails with the store's error if that has stopped working. */
int rocstrap_group_check(rocstrap_group *group, rocstrap_error **err);
/* Tells the other ranks that this one cannot go on, and why. The group then fails on all ranks. */
void rocstrap_group_abort(rocstrap_group *group, const char *reason);

/* Is lent the error that rocstrap_group_check() gives from now on. */
typedef void (*rocstrap_group_listener)(void *user, const rocstrap_error *error);
/* Has `listener` called once if the group fails, on the thread that watches. Nothing can interrupt
 * a GPU that waits in a collective, so a listener usually reports the error and ends the process.
 * It must not release the group, and is not called for this rank's own abort.
 * NULL removes the listener, and waits for one that is running. */
void rocstrap_group_listen(rocstrap_group *group, rocstrap_group_listener listener, void *user);

/* Plugins */

typedef struct rocstrap_plugin rocstrap_plugin;

/* Opens the runtime's ROCm libraries by path, then its plugin. Nothing is ever unloaded, and a
 * process gets one ROCm. Prefer the main thread. A host that drives PJRT itself can stop here
 * and open rocstrap_plugin_path() or take rocstrap_plugin_api().
 *
 * Fails with NOT_FOUND if there is no plugin or a library is missing, FORMAT if the file is no
 * PJRT plugin, UNSUPPORTED if it is too old or the context has a sysroot, CONFLICT if the
 * process has another ROCm, or PLUGIN if it does not load or start. */
int rocstrap_plugin_load(const rocstrap_runtime *runtime, rocstrap_plugin **out,
			 rocstrap_error **err);
/* Releases the object. The plugin stays loaded, and its clients stay valid. */
void rocstrap_plugin_free(rocstrap_plugin *plugin);
/* The path of the plugin's file. */
const char *rocstrap_plugin_path(const rocstrap_plugin *plugin);
/* The plugin's `const PJRT_Api *`, already initialised. It stays valid for the life of the process.
 */
const void *rocstrap_plugin_api(const rocstrap_plugin *plugin);
/* The API's minor version; the major is 0. */
int rocstrap_plugin_api_version(const rocstrap_plugin *plugin);
/* Makes `handler` answer the custom calls whose target is `name`, in every program that is compiled
 * or loaded from now on. It is an `XLA_FFI_Handler *` of XLA's foreign function interface, and must
 * stay valid for the life of the process. JAX's solvers need no such call: theirs are loaded when a
 * program needs them, unless the name has a handler by then.
 *
 * Repeating a call is harmless. Fails with ARGUMENT for an empty name or no handler, CONFLICT if
 * the name has another handler, UNSUPPORTED if the plugin takes none, or a plugin error. */
int rocstrap_plugin_register_handler(rocstrap_plugin *plugin, const char *name, void *handler,
				     rocstrap_error **err);

/* Named values: options going in, attributes coming out */

typedef struct rocstrap_values rocstrap_values;

/* Gives an empty set of values. Fails only with MEMORY. */
int rocstrap_values_new(rocstrap_values **out, rocstrap_error **err);
/* Releases a set that came through an out-parameter. */
void rocstrap_values_free(rocstrap_values *values);
/* Sets `name` to a string. Each setter copies its arguments, replaces an earlier value of that
 * name, and fails only with MEMORY. */
int rocstrap_values_set_string(rocstrap_values *values, const char *name, const char *value,
			       rocstrap_error **err);
/* Sets `name` to an integer. */
int rocstrap_values_set_int(rocstrap_values *values, const char *name, int64_t value,
			    rocstrap_error **err);
/* Sets `name` to a list of `count` integers. */
int rocstrap_values_set_ints(rocstrap_values *values, const char *name, const int64_t *items,
			     size_t count, rocstrap_error **err);
/* Sets `name` to a real number, which PJRT keeps in single precision. */
int rocstrap_values_set_float(rocstrap_values *values, const char *name, double value,
			      rocstrap_error **err);
/* Sets `name` to false for 0, and to true for any other value. */
int rocstrap_values_set_bool(rocstrap_values *values, const char *name, int value,
			     rocstrap_error **err);
/* How many names have a value. */
size_t rocstrap_values_count(const rocstrap_values *values);
/* The name at `index`, in the order in which they were first set. */
const char *rocstrap_values_name(const rocstrap_values *values, size_t index);
/* The value as text, lists with commas; NULL if there is no such name. */
const char *rocstrap_values_get(const rocstrap_values *values, const char *name);

/* What the plugin says about itself, such as "stablehlo_minimum_version". */
const rocstrap_values *rocstrap_plugin_attributes(const rocstrap_plugin *plugin);

/* Clients. A device is named by its index in the client's list. */

typedef struct rocstrap_client rocstrap_client;

/* Gives a client with all the devices that the plugin sees. options may be NULL. A ROCm client
 * also follows JAX's XLA_PYTHON_CLIENT_* variables, as the runtime's context had them; options
 * win.
 *
 * Fails with NO_GPU if there is no usable GPU: it never falls back to the CPU. Fails with
 * ARGUMENT or CONFLICT if those variables are malformed or contradict each other, or with a
 * plugin error. */
int rocstrap_client_create(const rocstrap_plugin *plugin, const rocstrap_values *options,
			   rocstrap_client **out, rocstrap_error **err);
/* Gives this rank's part of one client over all ranks of `group`, each of which must call it. The
 * client keeps the group. Its list of devices holds this rank's own, but a program for several
 * devices takes some from every rank. So all ranks must compile, load and run the same such
 * programs, in the same order.
 *
 * Fails as rocstrap_client_create() and rocstrap_group_barrier() do, and with UNSUPPORTED for the
 * CPU plugin, which cannot span processes. The group then fails too, so that no rank waits. */
int rocstrap_client_create_distributed(const rocstrap_plugin *plugin,
				       const rocstrap_values *options, rocstrap_group *group,
				       rocstrap_client **out, rocstrap_error **err);
/* Releases the client. It ends once its executables, buffers and events are released too. */
void rocstrap_client_free(rocstrap_client *client);
/* "rocm" or "cpu". */
const char *rocstrap_client_platform(const rocstrap_client *client);
/* The plugin's own words for the version of its platform. */
const char *rocstrap_client_platform_version(const rocstrap_client *client);
/* How many devices it has; at least 1. */
size_t rocstrap_client_device_count(const rocstrap_client *client);
/* The plugin's own number for the device. */
int rocstrap_client_device_id(const rocstrap_client *client, size_t device);
/* The device's model, in the plugin's words. */
const char *rocstrap_client_device_kind(const rocstrap_client *client, size_t device);
/* What the plugin says about the device, such as "compute_capability". */
const rocstrap_values *rocstrap_client_device_attributes(const rocstrap_client *client,
							 size_t device);

/* Element types, numbered as in PJRT. On the host, a type narrower than a byte takes one byte per
 * element. */

enum {
	ROCSTRAP_PRED = 1,
	ROCSTRAP_S8 = 2,
	ROCSTRAP_S16 = 3,
	ROCSTRAP_S32 = 4,
	ROCSTRAP_S64 = 5,
	ROCSTRAP_U8 = 6,
	ROCSTRAP_U16 = 7,
	ROCSTRAP_U32 = 8,
	ROCSTRAP_U64 = 9,
	ROCSTRAP_F16 = 10,
	ROCSTRAP_F32 = 11,
	ROCSTRAP_F64 = 12,
	ROCSTRAP_BF16 = 13,
	ROCSTRAP_C64 = 14,
	ROCSTRAP_C128 = 15,
	ROCSTRAP_F8E5M2 = 16,
	ROCSTRAP_F8E4M3FN = 17,
	ROCSTRAP_F8E4M3B11FNUZ = 18,
	ROCSTRAP_F8E5M2FNUZ = 19,
	ROCSTRAP_F8E4M3FNUZ = 20,
	ROCSTRAP_S4 = 21,
	ROCSTRAP_U4 = 22,
	ROCSTRAP_TOKEN = 23,
	ROCSTRAP_S2 = 24,
	ROCSTRAP_U2 = 25,
	ROCSTRAP_F8E4M3 = 26,
	ROCSTRAP_F8E3M4 = 27,
	ROCSTRAP_F8E8M0FNU = 28,
	ROCSTRAP_F4E2M1FN = 29,
};

/* XLA's name, such as "f32"; NULL if the type is unknown. */
const char *rocstrap_type_name(int type);
/* Bytes per element on the host; 0 if the type is unknown. */
size_t rocstrap_type_size(int type);

/* Shapes */

typedef struct rocstrap_shape rocstrap_shape;

/* The element type, such as ROCSTRAP_F32. */
int rocstrap_shape_type(const rocstrap_shape *shape);
/* How many dimensions there are; 0 for a scalar. */
size_t rocstrap_shape_rank(const rocstrap_shape *shape);
/* The sizes of the dimensions, outermost first. */
const int64_t *rocstrap_shape_dims(const rocstrap_shape *shape);
/* The size of the dense array on the host. */
size_t rocstrap_shape_bytes(const rocstrap_shape *shape);

/* Buffers. Host data is dense and row-major. */

typedef struct rocstrap_buffer rocstrap_buffer;

/* Gives a buffer on `device` with a copy of the array. `size` must be what the shape holds. data
 * is free to reuse on return. Fails with ARGUMENT for a device that is not there, a bad shape or
 * another size, UNSUPPORTED for a type that no array has, or a plugin error. */
int rocstrap_buffer_upload(rocstrap_client *client, size_t device, int type, const int64_t *dims,
			   size_t rank, const void *data, size_t size, rocstrap_buffer **out,
			   rocstrap_error **err);
/* Waits until the buffer is ready, then copies it into `data`. Fails with ARGUMENT unless `size`
 * is rocstrap_shape_bytes() and the buffer is not donated, UNSUPPORTED for a token, or a plugin
 * error, which may be that of the program that was to fill the buffer. */
int rocstrap_buffer_download(const rocstrap_buffer *buffer, void *data, size_t size,
			     rocstrap_error **err);
/* The buffer's element type and dimensions. */
const rocstrap_shape *rocstrap_buffer_shape(const rocstrap_buffer *buffer);
/* The device on which it lies, or on which its first shard does. */
size_t rocstrap_buffer_device(const rocstrap_buffer *buffer);
/* Releases the buffer. Work that has begun on it is not disturbed. */
void rocstrap_buffer_free(rocstrap_buffer *buffer);

/* Many buffers at once, for hosts to which each call into C is dear */

/* Does rocstrap_buffer_upload() for `count` arrays that lie one after another in `data`, with
 * nothing between them, and fills `out`. The shapes are those of other objects, such as an
 * executable's inputs. Fails as that function does, and there is then no buffer to release. */
int rocstrap_buffers_upload(rocstrap_client *client, size_t device,
			    const rocstrap_shape *const *shapes, size_t count, const void *data,
			    size_t size, rocstrap_buffer **out, rocstrap_error **err);
/* Releases each of the buffers, and sets its entry to NULL. */
void rocstrap_buffers_free(rocstrap_buffer **buffers, size_t count);

/* Executables */

typedef struct rocstrap_executable rocstrap_executable;
typedef struct rocstrap_event rocstrap_event;

/* Compiles StableHLO, as text or bytecode, whose entry is @main, or what jax.export's serialize()
 * gave. options may be NULL:
 *   "replicas"  int: run on this many devices at once (default: what the module says, or 1)
 *   "device"    int: the first of those devices (default 0)
 *   "optimization_level", "memory_fitting_level"  string: "O0" to "O3", as in JAX
 *   "cache"     bool: false neither reads nor writes the compile cache (default true)
 *   "xla_..."   any other name is an XLA flag for this compilation alone
 *
 * program is free to reuse on return. Fails with FORMAT if the program is empty, over 2 GiB or
 * malformed, UNSUPPORTED if it is exported for another platform or has a parameter or
 * result that no buffer can be, ARGUMENT for a bad option or too few devices, or another plugin
 * error. */
int rocstrap_compile(rocstrap_client *client, const void *program, size_t size,
		     const rocstrap_values *options, rocstrap_executable **out,
		     rocstrap_error **err);
/* Releases the executable. Calls that have been launched go on. */
void rocstrap_executable_free(rocstrap_executable *executable);
/* How many copies of it run at once on this process's devices. */
size_t rocstrap_executable_replicas(const rocstrap_executable *executable);
/* The device on which a replica runs, and on which its inputs must lie; the first of several if the
 * program is sharded. */
int rocstrap_executable_device(const rocstrap_executable *executable, size_t replica);
/* How many inputs each replica takes. It is 0 if neither the program nor the plugin tells. */
size_t rocstrap_executable_input_count(const rocstrap_executable *executable);
/* The shape that the input at `index` must have. */
const rocstrap_shape *rocstrap_executable_input_shape(const rocstrap_executable *executable,
						      size_t index);
/* That input's name in the program, such as "%arg0", for messages. */
const char *rocstrap_executable_input_name(const rocstrap_executable *executable, size_t index);
/* How many outputs each replica gives. */
size_t rocstrap_executable_output_count(const rocstrap_executable *executable);
/* 1 if its code came from the compile cache, else 0. */
int rocstrap_executable_cached(const rocstrap_executable *executable);

/* Runs and waits. inputs holds replica 0's, then replica 1's and so on, `input_count` in all.
 * outputs is filled in the same order with buffers to release, and `output_count` must be
 * replicas times rocstrap_executable_output_count().
 *
 * Fails with ARGUMENT, before anything runs, if a count or an input's type, shape or device is
 * wrong, or with a plugin error. There is then no output to release. */
int rocstrap_execute(rocstrap_executable *executable, rocstrap_buffer *const *inputs,
		     size_t input_count, rocstrap_buffer **outputs, size_t output_count,
		     rocstrap_error **err);
/* The same without waiting. The outputs can be passed on, and the inputs released, at once. done
 * may be NULL; otherwise it gets an event, whose wait gives any error that comes later. */
int rocstrap_execute_async(rocstrap_executable *executable, rocstrap_buffer *const *inputs,
			   size_t input_count, rocstrap_buffer **outputs, size_t output_count,
			   rocstrap_event **done, rocstrap_error **err);
/* 1 once rocstrap_event_wait() would not block, else 0. */
int rocstrap_event_ready(const rocstrap_event *event);
/* Waits until the call or copy has ended on every device. Fails with a plugin error if it
 * failed. */
int rocstrap_event_wait(const rocstrap_event *event, rocstrap_error **err);
/* Releases the event, without waiting. */
void rocstrap_event_free(rocstrap_event *event);

/* Gives bytes that rocstrap_executable_load() accepts with the same plugin and target. Release
 * them with rocstrap_free(). Fails with a plugin error. */
int rocstrap_executable_serialize(const rocstrap_executable *executable, void **data, size_t *size,
				  rocstrap_error **err);
/* Gives the executable in such bytes, or in a file that `rocstrap compile` wrote. data is free
 * to reuse on return. Fails with FORMAT for other bytes, INTEGRITY if they are damaged,
 * UNSUPPORTED if they are of a later format, CONFLICT if they are for another plugin or target,
 * or a plugin error. */
int rocstrap_executable_load(rocstrap_client *client, const void *data, size_t size,
			     rocstrap_executable **out, rocstrap_error **err);
/* Does what `rocstrap compile --target` does, in child processes: it needs AMD's plugin, but no GPU
 * or SDK, and loads nothing into this process. program and options are as for rocstrap_compile().
 * Each target is a name such as "gfx942" or "gfx942:xnack+", a list of names, or, if it holds a
 * '/', the path of a file from `rocstrap devices --save-target`. progress may be NULL; it is given
 * `user` and no figures, five times a second, so that it can cancel. Gives bytes that
 * rocstrap_executable_load() accepts; release them with rocstrap_free(). It uses the compile cache.
 *
 * A sharded program is compiled for as many GPUs as it has partitions. The options "nodes" (1) and
 * "ranks" (one on each node) say how many machines and how many processes in all will share them.
 *
 * Fails as rocstrap_compile() does, or with USAGE for no target or a malformed one, UNSUPPORTED for
 * one that XLA refuses or a program that needs the GPU, NOT_FOUND if AMD's plugin is not in use,
 * CANCELLED, CRASHED if the plugin dies, or a file error. */
int rocstrap_compile_for(rocstrap_context *ctx, const void *program, size_t size,
			 const char *const *targets, size_t target_count,
			 const rocstrap_values *options, rocstrap_progress progress, void *user,
			 void **data, size_t *data_size, rocstrap_error **err);
/* Tells whether a program that rocstrap_compile_for() made fits its GPUs. Gives the bytes that its
 * arguments, results and temporaries take on each GPU of `target`, and the bytes that such a GPU
 * has; either is -1 if it is not known. `target` is a name such as "gfx942", or NULL for the first.
 * Fails as rocstrap_executable_load() does for bad bytes, and with NOT_FOUND if they have no
 * figures for that target. */
int rocstrap_compiled_memory(const void *data, size_t size, const char *target, int64_t *needed,
			     int64_t *available, rocstrap_error **err);
/* Releases the bytes that rocstrap_executable_serialize() or rocstrap_compile_for() gave. */
void rocstrap_free(void *data);

/* Donation. A call uses up each input whose parameter the program marks as donated, so that an
 * output can take its memory. Any later use of that buffer fails with ARGUMENT, but it keeps its
 * shape and must still be released. So does a call that is given one buffer for a donated parameter
 * and for another. */

/* 1 if a call has used the buffer up, else 0. */
int rocstrap_buffer_donated(const rocstrap_buffer *buffer);
/* rocstrap_execute(), except that the inputs at the `kept_count` indices in `kept` stay usable on
 * every replica, at the price of a copy if they are donated. Also fails with ARGUMENT for an index
 * that no input has. */
int rocstrap_execute_keeping(rocstrap_executable *executable, rocstrap_buffer *const *inputs,
			     size_t input_count, const size_t *kept, size_t kept_count,
			     rocstrap_buffer **outputs, size_t output_count, rocstrap_error **err);
/* The same without waiting, as in rocstrap_execute_async(). */
int rocstrap_execute_keeping_async(rocstrap_executable *executable, rocstrap_buffer *const *inputs,
				   size_t input_count, const size_t *kept, size_t kept_count,
				   rocstrap_buffer **outputs, size_t output_count,
				   rocstrap_event **done, rocstrap_error **err);

/* Sharded programs. Each of a program's partitions runs on a device of its own, and holds one shard
 * of each input and output. A call still takes and gives one buffer for each, which is sharded: it
 * has the shape of the whole array, and a plain buffer for each partition that this process runs.
 * Shards of an array all have one shape, and may repeat one another. Where a dimension does not
 * divide evenly, the last ones reach past the array's end, and those elements mean nothing.
 *
 * rocstrap_buffer_download() gives the whole array, and fails with UNSUPPORTED if only other ranks
 * hold some of it. rocstrap_buffer_copy() gathers it on one device, through the host, and waits.
 * rocstrap_buffer_download_async() waits for the shards that are not one stretch of the array.
 *
 * These functions also serve a program or a buffer that is not sharded, as one with one shard. */

/* Over how many devices, of all ranks, each replica is divided. */
size_t rocstrap_executable_partitions(const rocstrap_executable *executable);
/* How many of those are this process's, and so how many shards each input and output has. */
size_t rocstrap_executable_shard_count(const rocstrap_executable *executable);
/* The device that holds that shard of each of the replica's inputs and outputs. */
int rocstrap_executable_shard_device(const rocstrap_executable *executable, size_t replica,
				     size_t shard);
/* The shape of each shard of the input at `index`. */
const rocstrap_shape *rocstrap_executable_input_shard_shape(const rocstrap_executable *executable,
							    size_t index);
/* Where one of those starts in the whole array: an index for each dimension. */
const int64_t *rocstrap_executable_input_shard_offsets(const rocstrap_executable *executable,
						       size_t index, size_t shard);
/* The shape of each shard of the output at `index`. */
const rocstrap_shape *rocstrap_executable_output_shard_shape(const rocstrap_executable *executable,
							     size_t index);
/* Where one of those starts in the whole array. */
const int64_t *rocstrap_executable_output_shard_offsets(const rocstrap_executable *executable,
							size_t index, size_t shard);
/* Gives a buffer for the place `input` in the list that rocstrap_execute() takes, from the whole
 * array. It reads only the parts that this process's devices hold. Fails with ARGUMENT if there is
 * no such input, and otherwise as rocstrap_buffer_upload() does. */
int rocstrap_executable_upload(const rocstrap_executable *executable, size_t input,
			       const void *data, size_t size, rocstrap_buffer **out,
			       rocstrap_error **err);
/* The same from a buffer that may lie anywhere. If it lies as the input needs, *out is that very
 * buffer, to release once more. Otherwise it is a copy, which goes through the host if either is
 * sharded. Fails with ARGUMENT for another type or shape, or as a download or an upload does. */
int rocstrap_executable_place(const rocstrap_executable *executable, size_t input,
			      const rocstrap_buffer *buffer, rocstrap_buffer **out,
			      rocstrap_error **err);
/* The same from a plain buffer for each shard. Nothing is copied: the shards are still the caller's
 * to release, and donating the whole uses them up. Fails with ARGUMENT if there is no such input,
 * or if the count or a shard's type, shape or device is wrong. */
int rocstrap_buffer_from_shards(const rocstrap_executable *executable, size_t input,
				rocstrap_buffer *const *shards, size_t count, rocstrap_buffer **out,
				rocstrap_error **err);
/* 1 if the buffer is sharded, even if this process has only one shard of it; else 0. */
int rocstrap_buffer_sharded(const rocstrap_buffer *buffer);
/* How many shards it has in this process. */
size_t rocstrap_buffer_shard_count(const rocstrap_buffer *buffer);
/* Lends one of them, as a plain buffer. Do not release it. */
rocstrap_buffer *rocstrap_buffer_shard(const rocstrap_buffer *buffer, size_t shard);
/* Where that shard starts in the whole array: an index for each dimension. */
const int64_t *rocstrap_buffer_shard_offsets(const rocstrap_buffer *buffer, size_t shard);
/* Gives a copy that lies as the buffer does, shard for shard, without waiting. Fails as
 * rocstrap_buffer_copy() does. */
int rocstrap_buffer_clone(const rocstrap_buffer *buffer, rocstrap_buffer **out,
			  rocstrap_error **err);

/* Copies that do not wait, and memory that is not copied */

/* Tells that the library is done with the caller's memory. It may come on any thread, even before
 * the call that took it returns. It may release objects, but must not wait for a device. */
typedef void (*rocstrap_release)(void *user);

/* Like rocstrap_buffer_upload(), but the buffer may be `data` itself: the CPU plugin shares memory
 * that is aligned to 64 bytes, and other memory is copied, perhaps after the return. data must stay
 * valid and unchanged until release(user) is called, which happens once, and never if this call
 * fails. release may be NULL. Nothing writes to `data`, even if the buffer is donated. */
int rocstrap_buffer_wrap(rocstrap_client *client, size_t device, int type, const int64_t *dims,
			 size_t rank, const void *data, size_t size, rocstrap_release release,
			 void *user, rocstrap_buffer **out, rocstrap_error **err);
/* rocstrap_buffer_upload() without waiting. The buffer can be used at once. data must stay valid
 * and unchanged until the event in *done has come. */
int rocstrap_buffer_upload_async(rocstrap_client *client, size_t device, int type,
				 const int64_t *dims, size_t rank, const void *data, size_t size,
				 rocstrap_buffer **out, rocstrap_event **done,
				 rocstrap_error **err);
/* rocstrap_buffer_download() without waiting. The buffer may be released or donated at once. data
 * must stay valid until the event in *done has come, whose wait gives any later error. */
int rocstrap_buffer_download_async(const rocstrap_buffer *buffer, void *data, size_t size,
				   rocstrap_event **done, rocstrap_error **err);
/* Gives a copy of the buffer on `device`, which may be its own, without waiting. Fails with
 * ARGUMENT for a device that is not there or a donated buffer, or with a plugin error. */
int rocstrap_buffer_copy(const rocstrap_buffer *buffer, size_t device, rocstrap_buffer **out,
			 rocstrap_error **err);
/* Gives an event that comes when the buffer is filled. Fails with ARGUMENT for a donated buffer,
 * or with a plugin error. */
int rocstrap_buffer_ready(const rocstrap_buffer *buffer, rocstrap_event **done,
			  rocstrap_error **err);

/* DLPack. A `tensor` is a DLManagedTensorVersioned if `versioned` is 1, and the older
 * DLManagedTensor if it is 0. Neither side may write to the memory that they share, so a call
 * always keeps such a buffer instead of using it up. */

/* Waits until the buffer is filled, and gives a tensor over its memory. The tensor's deleter
 * releases it, on any thread, before or after the buffer. Fails with UNSUPPORTED for a sharded
 * buffer, a token or a type narrower than a byte, ARGUMENT for a donated buffer, or a plugin error.
 */
int rocstrap_buffer_to_dlpack(const rocstrap_buffer *buffer, int versioned, void **tensor,
			      rocstrap_error **err);
/* Gives a buffer with the tensor's array. A tensor on the host, with any strides, goes to `device`
 * as in rocstrap_buffer_wrap(). One on a GPU is shared where it lies, whatever `device` is. The
 * library calls the deleter as it would a rocstrap_release; after a failure the tensor is still the
 * caller's. Fails with UNSUPPORTED for another major version, type or kind of device, or for a
 * tensor on a GPU that is not dense, row-major and aligned to 16 bytes. Fails with ARGUMENT for a
 * bad shape or a device that the client lacks, or with a plugin error. */
int rocstrap_buffer_from_dlpack(rocstrap_client *client, size_t device, void *tensor, int versioned,
				rocstrap_buffer **out, rocstrap_error **err);
/* Calls the deleter of a tensor that nobody has taken. tensor may be NULL. */
void rocstrap_dlpack_free(void *tensor, int versioned);
/* Gives the device's DLDeviceType and number, and the stream that rocstrap_buffer_from_dlpack()
 * waits for, which is 0 on the CPU. A producer whose work is not finished must make that stream
 * wait for it, as Python's __dlpack__(stream=) does. Fails with ARGUMENT for a device that is not
 * there, UNSUPPORTED for a platform that DLPack lacks, or a plugin error. */
int rocstrap_client_dlpack_device(const rocstrap_client *client, size_t device, int *type, int *id,
				  int64_t *stream, rocstrap_error **err);

/* Memory statistics, as integers under JAX's names. Release them with rocstrap_values_free(). */

/* Gives what the device's allocator counts now, such as "bytes_in_use", "peak_bytes_in_use" and
 * "bytes_limit". The set is empty if it counts nothing, as on the CPU. Fails with ARGUMENT for a
 * device that is not there, or with a plugin error. */
int rocstrap_client_memory(const rocstrap_client *client, size_t device, rocstrap_values **out,
			   rocstrap_error **err);
/* Gives what a call needs on each device: "argument_size_in_bytes", "output_size_in_bytes",
 * "temp_size_in_bytes", "generated_code_size_in_bytes", and "alias_size_in_bytes", which outputs
 * take from donated inputs. Fails with a plugin error. */
int rocstrap_executable_memory(const rocstrap_executable *executable, rocstrap_values **out,
			       rocstrap_error **err);

/* Programs: what a file says about itself. Nothing here needs a plugin, until it is loaded. */

typedef struct rocstrap_program rocstrap_program;
typedef struct rocstrap_signature rocstrap_signature;

/* Gives the program in a file: StableHLO text or bytecode, what jax.export's serialize() gave, or
 * a compiled file. Fails with a file error, FORMAT if it is of another kind or a damaged export,
 * INTEGRITY if it is a damaged compiled file, or UNSUPPORTED if it is of a later format or an
 * export with symbolic shapes. Whether StableHLO is valid shows only when it is compiled. */
int rocstrap_program_open(const char *path, rocstrap_program **out, rocstrap_error **err);
/* The same from bytes, which are free to reuse on return. */
int rocstrap_program_parse(const void *data, size_t size, rocstrap_program **out,
			   rocstrap_error **err);
/* Releases the program. Executables that were made of it stay valid. */
void rocstrap_program_free(rocstrap_program *program);
/* "stablehlo", "jax-export" or "compiled". */
const char *rocstrap_program_format(const rocstrap_program *program);
/* For how many platforms it was exported; 0 unless it comes from jax.export. */
size_t rocstrap_program_platform_count(const rocstrap_program *program);
/* The platform at `index`, such as "rocm". */
const char *rocstrap_program_platform(const rocstrap_program *program, size_t index);
/* How many different targets its custom calls have. */
size_t rocstrap_program_custom_call_count(const rocstrap_program *program);
/* The target at `index`, such as "hipsolver_potrf_ffi". They are sorted. */
const char *rocstrap_program_custom_call(const rocstrap_program *program, size_t index);
/* What it takes and gives, as far as the file tells. */
const rocstrap_signature *rocstrap_program_signature(const rocstrap_program *program);
/* Gives an executable, by rocstrap_compile() or rocstrap_executable_load(), whichever the program
 * needs, and fails as that does. Also fails with ARGUMENT if a compiled file gets options. */
int rocstrap_program_load(rocstrap_client *client, const rocstrap_program *program,
			  const rocstrap_values *options, rocstrap_executable **out,
			  rocstrap_error **err);
/* What the executable takes and gives, with all that the plugin adds to the file's account. */
const rocstrap_signature *rocstrap_executable_signature(const rocstrap_executable *executable);

/* Signatures. Inputs and outputs are those of rocstrap_execute(), for one replica. The library
 * itself passes an export's platform index and tokens. A random key is an array of u32. */

/* 1 if the inputs and outputs are known. Otherwise their counts may be 0. */
int rocstrap_signature_known(const rocstrap_signature *signature);
/* On how many devices copies of the program run; at least 1. */
size_t rocstrap_signature_replicas(const rocstrap_signature *signature);
/* Over how many devices each copy is divided; at least 1. */
size_t rocstrap_signature_partitions(const rocstrap_signature *signature);
/* How many inputs there are. */
size_t rocstrap_signature_input_count(const rocstrap_signature *signature);
/* The input's dotted name: "0.layers.3.bias" is args[0]["layers"][3]["bias"] of an export. An
 * input that the program does not name has a name such as "%arg0". */
const char *rocstrap_signature_input_name(const rocstrap_signature *signature, size_t index);
/* The shape that the input must have. */
const rocstrap_shape *rocstrap_signature_input_shape(const rocstrap_signature *signature,
						     size_t index);
/* 1 if the program may use up the input's buffer for an output, else 0. */
int rocstrap_signature_input_donated(const rocstrap_signature *signature, size_t index);
/* The index of the first input of that name, or -1. */
int rocstrap_signature_input_find(const rocstrap_signature *signature, const char *name);
/* How many outputs there are. */
size_t rocstrap_signature_output_count(const rocstrap_signature *signature);
/* The output's dotted place in the function's result, such as "1.loss", or else its number. */
const char *rocstrap_signature_output_name(const rocstrap_signature *signature, size_t index);
/* The shape that the output has. */
const rocstrap_shape *rocstrap_signature_output_shape(const rocstrap_signature *signature,
						      size_t index);
/* How many of an export's arguments JAX dropped as unused. They are not among the inputs. */
size_t rocstrap_signature_dropped_count(const rocstrap_signature *signature);
/* The dotted name of the dropped argument at `index`. */
const char *rocstrap_signature_dropped_name(const rocstrap_signature *signature, size_t index);
/* Where it stood among all the arguments, kept and dropped. This rises with `index`. */
int rocstrap_signature_dropped_position(const rocstrap_signature *signature, size_t index);

/* Arrays in files: .npy, .npz and safetensors. Large files are mapped, and buffers may share that
 * memory, so replace such a file by renaming another over it, and never write into it. Several
 * threads may use one set at once, while none adds to it. */

typedef struct rocstrap_arrays rocstrap_arrays;

/* Gives an empty set. Fails only with MEMORY. */
int rocstrap_arrays_new(rocstrap_arrays **out, rocstrap_error **err);
/* Releases the set. Buffers that were made from it stay valid. */
void rocstrap_arrays_free(rocstrap_arrays *arrays);
/* Adds what `word` names, as `rocstrap run --input` takes it: "x.npy", a folder of those,
 * "NAME=x.npy", a .npz, .safetensors or .safetensors.index.json file, or "PREFIX=" and such a file.
 * Fails with a file error, FORMAT or INTEGRITY for a damaged file, UNSUPPORTED for a .npy file of a
 * type that XLA lacks, or ARGUMENT if an order is ambiguous. Nothing is added then. */
int rocstrap_arrays_add(rocstrap_arrays *arrays, const char *word, rocstrap_error **err);
/* How many arrays there are. Keys that hold something else, such as text, do not count. */
size_t rocstrap_arrays_count(const rocstrap_arrays *arrays);
/* The key of the array at `index`, or the NAME that it was given; NULL if it has neither. */
const char *rocstrap_arrays_name(const rocstrap_arrays *arrays, size_t index);
/* Its type and dimensions. Of a type that NumPy lacks, NumPy's files may tell only the width: two
 * bytes then read as bf16, and one byte as f8e5m2. */
const rocstrap_shape *rocstrap_arrays_shape(const rocstrap_arrays *arrays, size_t index);
/* Its elements, row-major and read-only. They may not be aligned for their type. */
const void *rocstrap_arrays_data(const rocstrap_arrays *arrays, size_t index);
/* The index of the first array of that name, or -1. */
int rocstrap_arrays_find(const rocstrap_arrays *arrays, const char *name);
/* Binds the arrays to the executable's inputs, by name and then in order, as `rocstrap run` does.
 * `inputs` has the `count` entries that rocstrap_execute() takes. Those that are NULL get buffers
 * to release, and the others are left alone. On the CPU a buffer may lie in its file. Once that
 * has been written to, every use of the buffer fails with CONFLICT.
 *
 * Fails with ARGUMENT if an input gets no array, two, or one of another type or shape, UNSUPPORTED
 * if its key holds no array, CONFLICT if a file has changed since it was added, or a plugin error.
 * `inputs` is then as it was. */
int rocstrap_arrays_upload(const rocstrap_arrays *arrays, const rocstrap_executable *executable,
			   rocstrap_buffer **inputs, size_t count, rocstrap_error **err);
/* The same, but an entry for which there is no array stays NULL. Arrays without a name go to the
 * first entries that no name has bound. */
int rocstrap_arrays_upload_some(const rocstrap_arrays *arrays,
				const rocstrap_executable *executable, rocstrap_buffer **inputs,
				size_t count, rocstrap_error **err);
/* Writes `count` buffers as a safetensors file, under those names. The file takes its name only
 * once it is whole, so it may be one that is in use. Fails with ARGUMENT if a name is repeated,
 * UNSUPPORTED for a type that the format lacks, a file error, or as rocstrap_buffer_download(). */
int rocstrap_buffers_save(const char *path, const char *const *names,
			  rocstrap_buffer *const *buffers, size_t count, rocstrap_error **err);

/* Tasks: the calls that can take long, on a thread of the library's, for a host that must be able
 * to stop waiting. The work itself cannot be stopped. Use a task from one thread at a time. */

typedef struct rocstrap_task rocstrap_task;

/* Each of the next six gives a task in *task. Every argument must stay valid until the task is
 * done, and `out` or `outputs` until rocstrap_task_finish() fills it; only buffers may be
 * released at once. They fail only for lack of memory or threads, or in a forked child. The
 * call's own error comes at the finish. */

/* Starts rocstrap_compile(). */
int rocstrap_task_compile(rocstrap_client *client, const void *program, size_t size,
			  const rocstrap_values *options, rocstrap_executable **out,
			  rocstrap_task **task, rocstrap_error **err);
/* Starts rocstrap_executable_load(). */
int rocstrap_task_load(rocstrap_client *client, const void *data, size_t size,
		       rocstrap_executable **out, rocstrap_task **task, rocstrap_error **err);
/* Starts rocstrap_program_load(). */
int rocstrap_task_program_load(rocstrap_client *client, const rocstrap_program *program,
			       const rocstrap_values *options, rocstrap_executable **out,
			       rocstrap_task **task, rocstrap_error **err);
/* Starts rocstrap_execute(). */
int rocstrap_task_execute(rocstrap_executable *executable, rocstrap_buffer *const *inputs,
			  size_t input_count, rocstrap_buffer **outputs, size_t output_count,
			  rocstrap_task **task, rocstrap_error **err);
/* Starts rocstrap_execute_keeping(). */
int rocstrap_task_execute_keeping(rocstrap_executable *executable, rocstrap_buffer *const *inputs,
				  size_t input_count, const size_t *kept, size_t kept_count,
				  rocstrap_buffer **outputs, size_t output_count,
				  rocstrap_task **task, rocstrap_error **err);
/* Starts rocstrap_buffer_download(). */
int rocstrap_task_download(const rocstrap_buffer *buffer, void *data, size_t size,
			   rocstrap_task **task, rocstrap_error **err);
/* 1 as soon as the task is done, or 0 once the time has passed. A negative time has no limit. */
int rocstrap_task_wait(const rocstrap_task *task, int milliseconds);
/* Waits until the task is done, then gives what its call gives, or fails as that call does. A
 * second call fails with ARGUMENT. */
int rocstrap_task_finish(rocstrap_task *task, rocstrap_error **err);
/* Waits until the task is done, and releases it with any result that rocstrap_task_finish() has not
 * given. */
void rocstrap_task_free(rocstrap_task *task);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
