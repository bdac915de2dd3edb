/* Fuzzes the lookup of symbols, PLT stubs, lines and unwind rules in an ELF file. */
#include "fuzz/fuzz.h"
#include "unwind/cfi.h"

static void look_up_addresses(const struct image *image)
{
	struct resolver *resolver = resolver_create(RESOLVE_LINES);
	struct cfi *cfi = cfi_create(image);
	struct symbol_info symbol;

	for (uint64_t offset = 0; offset < MIN(image->elf.segments.items->size, 512);
	     offset += 11) {
		resolver_lookup(resolver, image, image->elf.segments.items->offset + offset,
				&symbol);
		cfi_get_rule(cfi, image->elf.segments.items->offset + offset, offset % 2);
	}
	cfi_destroy(cfi);
	resolver_destroy(resolver);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct image *image = image_create(IMAGE_ELF, "/absent/program");

	if (image_verify_and_attach_fd(image, fuzz_create_file(data, size)) &&
	    image->elf.segments.count)
		look_up_addresses(image);
	image_destroy(image);
	return 0;
}
