/* Parses the same input as a jitdump file, as a perf map and as /proc/kallsyms. */
#include "fuzz/fuzz.h"
#include "image/jit_code.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct image *kernel = image_create(IMAGE_KERNEL, "[kernel.kallsyms]");

	kernel->fd = fuzz_create_file(data, size);

	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", kernel->fd);
	struct image *jit = image_create(IMAGE_JIT, path);
	struct resolver *resolver = resolver_create(RESOLVE_LINES);
	struct symbol_info symbol;

	jit->jit.owner_uid = geteuid();
	jit_code_attach_jitdump(jit->jit.code, path);
	jit_code_advance(jit->jit.code, size);
	for (size_t offset = 0; offset + 8 <= MIN(size, 512); offset += 4) {
		uint64_t address = offset % 8 ? offset * 16 : bytes_load_u64(data + offset, false);
		unsigned code_version =
			jit_code_add_sample(jit->jit.code, address, UINT64_MAX >> offset % 64);

		jit->jit.code_version = code_version == NO_ID ? 0 : code_version;
		resolver_lookup(resolver, jit, address, &symbol);
		jit->jit.code_version = 0;
		resolver_lookup(resolver, kernel, address, &symbol);
	}
	resolver_destroy(resolver);
	image_destroy(jit);
	image_destroy(kernel);
	return 0;
}
