/*
 * An image is a unit of code with symbols: an ELF file, the kernel, or the JIT code of one process.
 * It is immutable once it is loaded, so the unwinder and the symbolizer share it across threads.
 * Each of them opens its own libelf and libdw handles, which are not thread-safe.
 *
 * An *image offset* is a file offset for an ELF image, and the virtual address for the other kinds.
 */
#pragma once

#include <sys/stat.h>

#include "arch/arch.h"
#include "base/build_id.h"
#include "base/vec.h"
#include "image/content_hash.h"
#include "image/file_mapping.h"
#include "profile/kinds.h"

enum image_state {
	IMAGE_FOUND,
	IMAGE_MISSING,
	IMAGE_CHANGED, /* the file at the image's path is not the file that was mapped */
};

/* An executable PT_LOAD segment. */
struct image_segment {
	uint64_t offset, size;
	uint64_t address; /* the link-time address */
};

/* The `owner_uid` that disables the ownership check. */
constexpr uid_t ANY_OWNER_UID = (uid_t)-1;

struct elf_image {
	/* These identify the file if it has neither a build id nor a content id. 0 if unknown. */
	uint64_t inode, generation;
	/* The first executable mapping, which can rule out a file that nothing identifies. */
	struct file_mapping first_mapping;
	/* Set only for a vDSO, whose name is the same for every word size. */
	bool is_32_bit;
	/* The recording has no id and no inode, so a local file was accepted by its path alone. */
	bool is_identity_assumed;
	/* These are set when the file is attached. */
	VEC(struct image_segment) segments;
	struct stat stat_at_open;
};

struct kernel_image {
	/*
	 * A symbol and its address during the recording, which give the KASLR offset. The symbol is
	 * nullptr if the symbol list is from the same boot as the recording.
	 */
	char *ref_reloc_symbol;
	uint64_t ref_reloc_address;
	/* The samples are from the current boot, so the running kernel can symbolize them. */
	bool is_running;
	/* The symbol list is from the same kernel on another host, so its modules do not apply. */
	bool has_other_modules;
};

struct jit_image {
	/* Pins the /tmp of a container after the container exits, or is -1. */
	int mount_namespace_fd;
	/* A perf map or jitdump file is trusted only if this user or root owns it. */
	uid_t owner_uid;
	/* A file that was last modified before this time belongs to an earlier process. */
	uint64_t process_start_realtime_ns;
	/* The process has already run, so the time at which a line is read says nothing. */
	bool is_from_perf_data;
	/* The times of the samples are not comparable with those in a jitdump file. */
	bool has_other_clock;
	/* Shared by all code versions of the process. Version 0 owns it. */
	struct jit_code *code;
	unsigned code_version;
};

struct image {
	enum image_kind kind;
	enum image_state state;
	char *path; /* in the target's mount namespace */
	struct build_id build_id;
	struct content_id content_id; /* known only if there is no build id */
	const struct arch *arch;      /* &arch_unknown until an ELF file is attached */

	/* The ELF file, or a kernel symbol list in the format of /proc/kallsyms. Otherwise -1. */
	int fd;
	/* The root for `path` and related files: the target's root, --symfs or HOST_ROOT_FD. */
	int root_fd;
	/* Additional sources of debug files, or nullptr. */
	const struct debug_search *debug_search;

	/* Only the member that corresponds to `kind` is used. */
	struct elf_image elf;
	struct kernel_image kernel;
	struct jit_image jit;
};

/*
 * Creates an image with no file attached. An ELF image starts as IMAGE_MISSING. The `path` of a JIT
 * image is its perf map, which may be created and extended while the process runs.
 */
struct image *image_create(enum image_kind kind, const char *path);

/* Creates the image of a later `code_version` of `first_version`, whose JIT code it shares. */
struct image *image_create_jit_version(const struct image *first_version, unsigned code_version);

/* Closes the descriptors of `image`, which may be nullptr, and frees it. */
void image_destroy(struct image *image);

/*
 * Attaches `elf_fd` to `image` and returns true if it is an ELF file with the image's build id,
 * content id or else inode. Without any of these, the image's mapping must fit the file. A mismatch
 * sets IMAGE_CHANGED. Takes ownership of `elf_fd`, which may be -1, in every case.
 */
bool image_verify_and_attach_fd(struct image *image, int elf_fd);

/* Returns whether a build id or a content id can verify a file, whatever its path and inode. */
static inline bool image_has_identity(const struct image *image)
{
	return image->build_id.size || content_id_is_known(&image->content_id);
}

/* Returns whether `elf_fd` has the build id or else the content id of `image`. */
bool image_matches_file(const struct image *image, int elf_fd);

/* Sets the content id of a found ELF image without a build id, unless its file was modified. */
void image_compute_content_id(struct image *image);

/* Returns whether the size or mtime of the file has changed since it was attached. */
bool image_was_modified(const struct image *image);

/* Converts a file offset to a link-time address. Returns false outside the executable segments. */
bool image_get_linked_address(const struct image *image, uint64_t offset, uint64_t *ret);

/*
 * Returns a copy of `size_bytes` of code at `offset`, which the caller frees. Returns nullptr if
 * the range is not executable, cannot be read completely, or the file was modified.
 */
uint8_t *image_read_code(const struct image *image, uint64_t offset, uint64_t size_bytes);
