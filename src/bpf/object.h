/* Opens the BPF objects that are embedded in sonde. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"

/* Returns whether SONDE_DEBUG_BPF is set, which enables diagnostics about loading BPF programs. */
bool bpf_object_is_debug_enabled(void);

/*
 * Opens the BPF ELF object in `bytes`, without loading it into the kernel. The caller closes `*ret`
 * with bpf_object__close().
 */
[[nodiscard]] struct error *bpf_object_open_embedded(const void *bytes, size_t size,
						     struct bpf_object **ret);

[[nodiscard]] struct error *bpf_object_find_map(const struct bpf_object *object, const char *name,
						struct bpf_map **ret);

/* Sets the .rodata section of `object`, which is not loaded yet, to `config`. */
[[nodiscard]] struct error *bpf_object_set_config(const struct bpf_object *object,
						  const void *config, size_t size);

/* Maps `size` bytes of an array with BPF_F_MMAPABLE. The caller unmaps `*ret`. */
[[nodiscard]] struct error *bpf_array_map_memory(int map_fd, size_t size, void **ret);
