#include "cli/selftest_programs.h"

#define F32 "tensor<256x256xf32>"
#define BF16 "tensor<256x256xbf16>"
#define C64 "tensor<256x256xcomplex<f32>>"
#define IMAGES "tensor<16x16x16x16xf32>"

/* The results are NumPy's, in double precision. */
/* clang-format off */
const struct selftest_program selftest_programs[] = {
	{ "device maths", "%y = stablehlo.exponential %x : " F32, 382209, false },
	{ "f32 matrix product",
	  "%y = stablehlo.dot %x, %x, precision = [HIGHEST, HIGHEST] : (" F32 ", " F32 ") -> " F32, 16711425, false },
	{ "bf16 matrix product",
	  "%b = stablehlo.convert %x : (" F32 ") -> " BF16 "\n"
	  "%y = stablehlo.dot %b, %b : (" BF16 ", " BF16 ") -> " F32, 16711425, false },
	{ "convolution",
	  "%n = stablehlo.reshape %x : (" F32 ") -> " IMAGES "\n"
	  "%k = stablehlo.slice %n [0:3, 0:3, 0:16, 0:16] : (" IMAGES ") -> tensor<3x3x16x16xf32>\n"
	  "%c = stablehlo.convolution(%n, %k) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],\n"
	  "  window = {pad = [[1, 1], [1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}\n"
	  "  : (" IMAGES ", tensor<3x3x16x16xf32>) -> " IMAGES "\n"
	  "%y = stablehlo.reshape %c : (" IMAGES ") -> " F32, 8847770, false },
	{ "Fourier transform",
	  "%c = stablehlo.convert %x : (" F32 ") -> " C64 "\n"
	  "%f = stablehlo.fft %c, type = FFT, length = [256] : (" C64 ") -> " C64 "\n"
	  "%y = stablehlo.abs %f : (" C64 ") -> " F32, 335908, false },
	{ "all-reduce",
	  "%y = \"stablehlo.all_reduce\"(%x) ({\n"
	  "^sum(%a: tensor<f32>, %b: tensor<f32>):\n"
	  "  %c = stablehlo.add %a, %b : tensor<f32>\n"
	  "  stablehlo.return %c : tensor<f32>\n"
	  "}) {replica_groups = dense<> : tensor<0x0xi64>} : (" F32 ") -> " F32, 109225, true },
	{ 0 },
};

/* The barrier keeps XLA from working out the result while it compiles. */
static const char frame[] =
	"func.func @main() -> tensor<f32> {\n"
	"%count = stablehlo.iota dim = 0 : tensor<65536xf32>\n"
	"%three = stablehlo.constant dense<3.0> : tensor<65536xf32>\n"
	"%hidden = stablehlo.optimization_barrier %count : tensor<65536xf32>\n"
	"%flat = stablehlo.remainder %hidden, %three : tensor<65536xf32>\n"
	"%x = stablehlo.reshape %flat : (tensor<65536xf32>) -> " F32 "\n"
	"BODY\n"
	"%weighted = stablehlo.multiply %x, %y : " F32 "\n"
	"%zero = stablehlo.constant dense<0.0> : tensor<f32>\n"
	"%total = stablehlo.reduce(%weighted init: %zero) applies stablehlo.add across dimensions = [0, 1]\n"
	"  : (" F32 ", tensor<f32>) -> tensor<f32>\n"
	"return %total : tensor<f32>\n"
	"}\n";
/* clang-format on */

const char *selftest_text(struct pool *pool, const struct selftest_program *program)
{
	return text_replace(pool, frame, "BODY", program->body);
}
