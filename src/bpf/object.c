/* Opens embedded BPF objects with libbpf, and controls libbpf's log. */
#include "bpf/object.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

bool bpf_object_is_debug_enabled(void)
{
	return getenv("SONDE_DEBUG_BPF") != nullptr;
}

struct error *bpf_object_open_embedded(const void *bytes, size_t size, struct bpf_object **ret)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "sonde");

	if (!bpf_object_is_debug_enabled())
		libbpf_set_print(nullptr);
	*ret = bpf_object__open_mem(bytes, size, &options);
	if (!*ret)
		return error_from_errno(errno, "cannot open the embedded BPF object");
	return nullptr;
}

/*
 * Maps are found by name and not through a `bpftool gen skeleton` header, because bpftool 7.1
 * cannot open an object of the other byte order, as the cross build for s390x requires.
 */
struct error *bpf_object_find_map(const struct bpf_object *object, const char *name,
				  struct bpf_map **ret)
{
	*ret = bpf_object__find_map_by_name(object, name);
	return *ret ? nullptr : error_create("the BPF object has no map named %s", name);
}

struct error *bpf_object_set_config(const struct bpf_object *object, const void *config,
				    size_t size)
{
	struct bpf_map *rodata;

	TRY(bpf_object_find_map(object, ".rodata", &rodata));
	/* libbpf checks the size, so this fails if the program has gained another constant. */
	if (bpf_map__set_initial_value(rodata, config, size))
		return error_from_errno(errno,
					"cannot set .rodata of %u bytes to a value of %zu bytes",
					bpf_map__value_size(rodata), size);
	return nullptr;
}

struct error *bpf_array_map_memory(int map_fd, size_t size, void **ret)
{
	void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, map_fd, 0);

	if (memory == MAP_FAILED)
		return error_from_errno(errno, "cannot mmap %zu bytes of a BPF array", size);
	*ret = memory;
	return nullptr;
}
