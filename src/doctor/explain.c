#include "doctor/explain.h"

#include "doctor/doctor.h"

#include <signal.h>

/* A mistake in the program or the flags has nothing to do with the machine. */
static bool is_users_mistake(int code)
{
	switch (code) {
	case ROCSTRAP_ERROR_ARGUMENT:
	case ROCSTRAP_ERROR_FORMAT:
	case ROCSTRAP_ERROR_UNSUPPORTED:
	case ROCSTRAP_ERROR_CONFLICT:
		return true;
	default:
		return false;
	}
}

static bool could_cause(const struct finding *finding, enum stage stage, int code)
{
	enum finding_area area = finding_kind(finding->id)->area;

	if (finding->severity != ROCSTRAP_ERROR)
		return false;
	if (code == ROCSTRAP_ERROR_NO_GPU && !finding_is_about_gpus(finding))
		return false;
	/* A client exists, so only what it takes to make and run kernels can still be wrong. */
	if (stage_works_on_program(stage))
		return area == AREA_GPU_CODE || area == AREA_TOOLCHAIN;
	return true;
}

/* Whether a warning or a note is a likely reason for a failure, which is marked with `failure`. */
static bool is_suspect(const struct finding *finding, int failure, bool crashed)
{
	switch (finding->id) {
	case FINDING_KERNEL_TOO_OLD:
	case FINDING_ROCM_TOO_OLD:
	case FINDING_FIRMWARE_FAULTY:
		if (finding->severity != ROCSTRAP_WARNING)
			return false;
		return failure == FINDING_GPU_FAULT || (crashed && failure == FINDING_NONE);
	case FINDING_APU_MEMORY:
		return failure == FINDING_OUT_OF_MEMORY;
	case FINDING_RCCL_FIRMWARE:
	case FINDING_SHM_SMALL:
		return failure == FINDING_RCCL_FAILED;
	case FINDING_PCIE_ATOMICS:
		return failure == FINDING_PCIE_ATOMICS;
	default:
		return false;
	}
}

/* A suspect is no proof, so the failure keeps its id, and its remedy comes last. */
static void name_suspects(const rocstrap_findings *findings, const struct isolate_outcome *outcome,
			  rocstrap_error **err)
{
	/* SIGKILL comes from outside, and nothing touches the GPU before there is a client. */
	bool died = outcome->ending == ISOLATE_DIED && outcome->signal != SIGKILL;
	bool crashed = died && outcome->stage >= STAGE_CREATING_CLIENT;
	const char *own_remedy = rocstrap_error_remedy(*err);
	string_list remedies = { 0 };
	string_list lines = { 0 };
	AUTO_POOL(pool);

	FOR_EACH(finding, findings->list) {
		if (!is_suspect(finding, error_finding(*err), crashed))
			continue;
		list_addf(pool, &lines, "  [%s] %s", finding_name(finding), finding->message);
		list_add_new(pool, &remedies, finding->remedy);
	}
	if (!lines.count)
		return;
	if (own_remedy)
		list_addf(pool, &remedies, "Otherwise: %s", own_remedy);
	error_replace(err, rocstrap_error_code(*err), list_join(pool, &remedies, " "),
		      "%s\n`rocstrap doctor` suspects:\n%s", rocstrap_error_message(*err),
		      list_join(pool, &lines, "\n"));
}

/* The child has given the notices already. NULL if the doctor fails. */
static rocstrap_findings *examine_silently(rocstrap_context *ctx)
{
	rocstrap_listener listener = ctx->listener;
	rocstrap_findings *findings = NULL;

	ctx->listener = NULL;
	rocstrap_doctor(ctx, 0, &findings, NULL);
	ctx->listener = listener;
	return findings;
}

void findings_explain(rocstrap_context *ctx, const struct isolate_outcome *outcome,
		      rocstrap_error **err)
{
	enum stage stage = outcome->stage;
	int code = rocstrap_error_code(*err);
	AUTO_FINDINGS *findings = NULL;
	const struct finding *first = NULL;
	string_list lines = { 0 };
	AUTO_POOL(pool);

	/* Before the plugin is loaded, our own errors say all there is to say. */
	if (stage == STAGE_STARTING || is_users_mistake(code))
		return;
	findings = examine_silently(ctx);
	if (!findings)
		return;
	FOR_EACH(finding, findings->list) {
		if (!could_cause(finding, stage, code))
			continue;
		if (!first)
			first = finding;
		list_addf(pool, &lines, "  [%s] %s", finding_name(finding), finding->message);
	}
	if (!first) {
		name_suspects(findings, outcome, err);
		return;
	}
	error_replace(err, code, first->remedy, "%s\n`rocstrap doctor` finds:\n%s",
		      rocstrap_error_message(*err), list_join(pool, &lines, "\n"));
	error_mark(err, first->id);
}
