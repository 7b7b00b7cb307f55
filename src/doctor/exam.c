#include "doctor/exam.h"

#include "base/version.h"
#include "gpu/target.h"

void exam_report(struct exam *exam, enum finding_id id, int severity, const char *remedy,
		 const char *format, ...)
{
	struct finding finding = { .id = id, .severity = severity };
	va_list args;

	va_start(args, format);
	finding.message = pool_vprintf(exam->pool, format, args);
	va_end(args);
	finding.remedy = remedy ? pool_strdup(exam->pool, remedy) : finding_kind(id)->remedy;

	FOR_EACH(earlier, exam->findings->list)
		if (text_equal(earlier->message, finding.message))
			return;
	ARRAY_ADD(exam->pool, &exam->findings->list, finding);
}

void exam_report_error(struct exam *exam, enum finding_id id, const rocstrap_error *error)
{
	exam_report(exam, id, ROCSTRAP_ERROR, rocstrap_error_remedy(error), "%s",
		    rocstrap_error_message(error));
}

struct fs exam_rocm_fs(const struct exam *exam)
{
	return (struct fs){ .pool = exam->pool, .sysroot = exam->rocm->sysroot };
}

bool exam_needs_toolchain(const struct exam *exam)
{
	if (!exam->jax)
		return true;
	/* The plugins of JAX 0.6, and of 0.8 and later, have both inside. */
	if (text_after(exam->jax, "0.6."))
		return false;
	return version_before(exam->jax, "0.8");
}

bool exam_is_good_card(const struct exam *exam, const rocstrap_gpu *gpu)
{
	return gpu->integrated <= 0 && !target_refused(gpu->gfx, exam->jax);
}

bool exam_any_good_card(const struct exam *exam, const gpu_selection *gpus)
{
	FOR_EACH(gpu, *gpus)
		if (exam_is_good_card(exam, *gpu))
			return true;
	return false;
}

bool exam_has_good_card(const struct exam *exam)
{
	FOR_EACH(gpu, exam->gpus->list)
		if (exam_is_good_card(exam, gpu))
			return true;
	return false;
}
