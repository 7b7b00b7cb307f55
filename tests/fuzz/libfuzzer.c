/* The entry point for libFuzzer. $FUZZ_TARGET names the parser. */
#include "fuzz/fuzz.h"

__attribute__((visibility("default"))) int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_one(fuzz_find(getenv("FUZZ_TARGET")), data, size);
	return 0;
}
