#include "doctor/exam.h"
#include "doctor/fit.h"
#include "doctor/python.h"

static void use_runtime(struct exam *exam)
{
	rocstrap_findings *findings = exam->findings;

	findings->rocm = runtime_rocm(findings->runtime, exam->pool);
	exam->runtime = findings->runtime;
	exam->rocm = findings->rocm;
	exam->jax = findings->runtime->jax;
}

static int choose_runtime(struct exam *exam, rocstrap_error **err)
{
	rocstrap_findings *findings = exam->findings;
	AUTO_ERROR *error = NULL;

	if (rocstrap_runtime_select(exam->ctx, &findings->runtime, &error) < 0) {
		if (rocstrap_error_code(error) == ROCSTRAP_ERROR_MEMORY)
			return error_move(err, &error);
		exam_report_error(exam, FINDING_SELECTION_INVALID, error);
		return 0;
	}
	use_runtime(exam);
	return 0;
}

/* Whether the question is about the ROCm and the plugin that the Python gets, and about no other.
 */
static bool is_about_python_alone(const rocstrap_context *ctx, const struct python_exam *subject)
{
	if (!subject->named || ctx->environment || ctx->rocm_path || ctx->plugin)
		return false;
	return subject->hook != HOOK_NONE || subject->verdict.runtime;
}

/* The findings take the verdict's runtime over. If there is none, check_python() says why. */
static void take_runtime_of_python(struct exam *exam, struct python_exam *subject)
{
	gpu_selection usable;

	if (!subject->verdict.runtime)
		return;
	exam->findings->runtime = subject->verdict.runtime;
	subject->verdict.runtime = NULL;
	use_runtime(exam);
	if (subject->hook == HOOK_NONE)
		return;
	exam->preloaded = true;
	/* The hook hides the others. */
	usable = runtime_usable_gpus(exam->runtime, exam->pool, exam->gpus);
	if (usable.count)
		exam->visible = usable;
}

static void check_cpu_backend(struct exam *exam)
{
	if (exam->visible.count)
		exam_report(exam, FINDING_BACKEND_CPU, ROCSTRAP_WARNING, "rocstrap install",
			    "the CPU backend is in use, although this machine has %s",
			    gpu_label(exam->pool, exam->visible.items[0]));
	else
		exam_report(exam, FINDING_BACKEND_CPU, ROCSTRAP_NOTE,
			    "On a machine with an AMD GPU, run `rocstrap install`.",
			    "the CPU backend is in use, so no GPU is needed: %s",
			    gpus_explain_none(exam->pool, exam->gpus));
	check_libraries(exam);
}

/* The findings come in the order of the chain, from the driver to the plugin. */
static void check_gpu_backend(struct exam *exam)
{
	check_driver(exam);
	check_access(exam);
	check_shared_memory(exam);
	check_kernel(exam);
	check_apu_memory(exam);
	check_collectives(exam);
	check_masks(exam);
	check_overrides(exam);
	check_paths(exam);
	check_stray_variables(exam);
	check_client_variables(exam);
	check_targets(exam);
	if (exam->runtime) {
		check_device_code(exam);
		check_maths_caches(exam);
		check_miopen_assembly(exam);
		check_rocm_and_plugin(exam);
		check_libraries(exam);
		check_toolchain(exam);
	}
}

/* A sysroot stands for another machine, whose plugin cannot be tried here. */
static bool can_probe(const struct exam *exam)
{
	return exam->runtime && exam->runtime->plugin && !exam->ctx->sysroot;
}

/* After an error, Python could only repeat it. */
static bool can_probe_python(const struct exam *exam, const struct python_exam *subject)
{
	if (!subject->expects_gpu || !subject->trusted || exam->ctx->sysroot)
		return false;
	return findings_count_errors(exam->findings) == 0;
}

static int examine(rocstrap_context *ctx, const struct doctor_request *request,
		   rocstrap_findings *findings, rocstrap_error **err)
{
	AUTO_PYTHON_EXAM subject = { 0 };
	bool python_alone, on_cpu;
	struct exam exam = {
		.ctx = ctx,
		.pool = &findings->pool,
		.fs = context_fs(ctx, &findings->pool),
		.findings = findings,
	};

	if (rocstrap_gpus_scan(ctx, &findings->gpus, err) < 0)
		return -1;
	exam.gpus = findings->gpus;
	exam.visible = gpus_visible(exam.pool, exam.gpus);
	python_find(&exam, request->venv, &subject);
	python_alone = is_about_python_alone(ctx, &subject);
	if (python_alone)
		take_runtime_of_python(&exam, &subject);
	else if (choose_runtime(&exam, err) < 0)
		return -1;

	on_cpu = exam.runtime && exam.runtime->cpu;
	if (on_cpu)
		check_cpu_backend(&exam);
	else
		check_gpu_backend(&exam);
	fit_remedies(&exam, python_alone ? subject.python.prefix : NULL);
	/* The CPU backend is no reason to ask why JAX has no GPU. */
	if (!on_cpu || subject.named || subject.hook == HOOK_INSTALLED)
		check_python(&exam, &subject);
	if (!on_cpu)
		check_local_rank(&exam);
	fit_remedies(&exam, subject.python.prefix);

	if (request->probe_seconds <= 0)
		return 0;
	if (!python_alone && can_probe(&exam))
		check_by_probe(&exam, request->probe_seconds);
	fit_remedies(&exam, NULL);
	if (request->probe_python && can_probe_python(&exam, &subject))
		check_python_by_probe(&exam, &subject, request->probe_seconds);
	fit_remedies(&exam, subject.python.prefix);
	return 0;
}

int doctor_examine(rocstrap_context *ctx, const struct doctor_request *request,
		   rocstrap_findings **out, rocstrap_error **err)
{
	WATCH_MEMORY(err);
	AUTO_FINDINGS *findings = calloc(1, sizeof *findings);

	*out = NULL;
	if (!findings)
		return error_no_memory(err);
	if (examine(ctx, request, findings, err) < 0)
		return -1;
	/* The checks turn errors into findings, but running out of memory is not a finding. */
	if (MEMORY_RAN_OUT())
		return error_no_memory(err);
	*out = findings;
	findings = NULL;
	return 0;
}

int rocstrap_doctor(rocstrap_context *ctx, int probe_seconds, rocstrap_findings **out,
		    rocstrap_error **err)
{
	struct doctor_request request = { .probe_seconds = probe_seconds };

	return doctor_examine(ctx, &request, out, err);
}

void rocstrap_findings_free(rocstrap_findings *findings)
{
	if (!findings)
		return;
	rocstrap_gpus_free(findings->gpus);
	rocstrap_runtime_free(findings->runtime);
	pool_release(&findings->pool);
	free(findings);
}

void findings_clear(rocstrap_findings **findings)
{
	rocstrap_findings_free(*findings);
	*findings = NULL;
}

size_t findings_count_errors(const rocstrap_findings *findings)
{
	size_t count = 0;

	FOR_EACH(finding, findings->list)
		if (finding->severity == ROCSTRAP_ERROR)
			count++;
	return count;
}

const char *finding_name(const struct finding *finding)
{
	return finding_kind(finding->id)->name;
}

const char *finding_severity_name(const struct finding *finding)
{
	static const char *const names[] = {
		[ROCSTRAP_NOTE] = "note",
		[ROCSTRAP_WARNING] = "warning",
		[ROCSTRAP_ERROR] = "error",
	};

	return names[finding->severity];
}

bool finding_is_about_gpus(const struct finding *finding)
{
	enum finding_area area = finding_kind(finding->id)->area;

	return area == AREA_DRIVER || area == AREA_GPU_CHOICE || area == AREA_GPU_CODE;
}

size_t rocstrap_findings_count(const rocstrap_findings *findings)
{
	return findings->list.count;
}

const char *rocstrap_findings_id(const rocstrap_findings *findings, size_t index)
{
	return index < findings->list.count ? finding_name(&findings->list.items[index]) : NULL;
}

int rocstrap_findings_severity(const rocstrap_findings *findings, size_t index)
{
	return index < findings->list.count ? findings->list.items[index].severity : -1;
}

const char *rocstrap_findings_message(const rocstrap_findings *findings, size_t index)
{
	return index < findings->list.count ? findings->list.items[index].message : NULL;
}

const char *rocstrap_findings_remedy(const rocstrap_findings *findings, size_t index)
{
	return index < findings->list.count ? findings->list.items[index].remedy : NULL;
}
