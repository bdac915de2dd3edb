/*
 * Symbolizes one address at a time in the running kernel, with a BPF program. A lookup takes
 * microseconds, whereas the kernel takes tens of milliseconds to generate /proc/kallsyms.
 */
#include <bpf/bpf.h>

#include "bpf/ksym_abi.h"
#include "bpf/object.h"
#include "symbolize/provider.h"

alignas(uint64_t) static const unsigned char ksym_bpf_object[] = {
#embed "ksym.bpf.o"
};

struct kernel_bpf_symbols {
	struct bpf_object *object;
	struct ksym_request request;
};

static void close_kernel_bpf_symbols(void *state)
{
	struct kernel_bpf_symbols *symbols = state;

	bpf_object__close(symbols->object);
	free(symbols);
}

static void *open_kernel_bpf_symbols(const struct image *, struct symbol_provider_context *)
{
	struct kernel_bpf_symbols *symbols = xcalloc(1, sizeof(*symbols));

	error_free(bpf_object_open_embedded(ksym_bpf_object, sizeof(ksym_bpf_object),
					    &symbols->object));
	if (symbols->object && bpf_object__load(symbols->object) == 0)
		return symbols;
	close_kernel_bpf_symbols(symbols);
	return nullptr;
}

static void lookup_kernel_bpf_symbol(void *state, uint64_t address, struct symbol_lookup *lookup)
{
	struct kernel_bpf_symbols *symbols = state;
	LIBBPF_OPTS(bpf_test_run_opts, run_options, .ctx_in = &symbols->request,
		    .ctx_size_in = sizeof(symbols->request));
	int program_fd = bpf_program__fd(bpf_object__next_program(symbols->object, nullptr));

	symbols->request.address = address;
	if (bpf_prog_test_run_opts(program_fd, &run_options) != 0)
		return;

	/* The result is "NAME+0xOFFSET/0xSIZE", or only the address if no symbol contains it. */
	char *name = (char *)symbols->request.symbol_text;
	char *separator = strchr(name, '+');

	if (!separator)
		return;
	*separator = '\0';

	uint64_t start = address - strtoull(separator + 1, &separator, 16);

	if (*separator == '/')
		symbol_lookup_set_function(lookup, name, start,
					   start + strtoull(separator + 1, nullptr, 16));
}

const struct symbol_provider kernel_bpf_symbol_provider = {
	.open = open_kernel_bpf_symbols,
	.lookup = lookup_kernel_bpf_symbol,
	.close = close_kernel_bpf_symbols,
};
