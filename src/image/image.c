/* Creates images, and verifies that an ELF file is the one that was mapped. */
#include "image/image.h"

#include <assert.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "image/elf_file.h"
#include "image/jit_code.h"

static struct image *allocate_image(enum image_kind kind, const char *path)
{
	struct image *image = xmalloc(sizeof(*image));

	*image = (struct image){
		.kind = kind,
		.state = kind == IMAGE_ELF ? IMAGE_MISSING : IMAGE_FOUND,
		.path = xstrdup(path),
		.arch = &arch_unknown,
		.fd = -1,
		.root_fd = HOST_ROOT_FD,
		.jit = { .mount_namespace_fd = -1 },
	};
	return image;
}

struct image *image_create(enum image_kind kind, const char *path)
{
	struct image *image = allocate_image(kind, path);

	if (kind == IMAGE_JIT)
		image->jit.code = jit_code_create(image);
	return image;
}

struct image *image_create_jit_version(const struct image *first_version, unsigned code_version)
{
	assert(first_version->kind == IMAGE_JIT && code_version > 0);

	struct image *image = allocate_image(IMAGE_JIT, first_version->path);

	image->jit.code = first_version->jit.code;
	image->jit.code_version = code_version;
	return image;
}

void image_destroy(struct image *image)
{
	if (!image)
		return;
	close_and_reset_fd(&image->fd);
	close_and_reset_fd(&image->root_fd);
	close_and_reset_fd(&image->jit.mount_namespace_fd);
	if (image->kind == IMAGE_JIT && image->jit.code_version == 0)
		jit_code_destroy(image->jit.code);
	vec_free(&image->elf.segments);
	free(image->kernel.ref_reloc_symbol);
	free(image->path);
	free(image);
}

static void read_executable_segments(struct image *image, Elf *elf)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_LOAD && (header.p_flags & PF_X))
			vec_push(&image->elf.segments,
				 (struct image_segment){ .offset = header.p_offset,
							 .size = header.p_filesz,
							 .address = header.p_vaddr });
}

/*
 * A linker deletes its previous output, and the new file often reuses the inode number. The inode
 * generation distinguishes the two, if the file system reports one.
 */
static bool is_mapped_inode(const struct image *image, int elf_fd)
{
	/* FS_IOC_GETVERSION is declared with a long, but file systems write an int. */
	union {
		long declared_type;
		unsigned value;
	} generation = {};

	if (image->elf.stat_at_open.st_ino != image->elf.inode)
		return false;
	if (!image->elf.generation || ioctl(elf_fd, FS_IOC_GETVERSION, &generation) != 0)
		return true;
	return generation.value == (unsigned)image->elf.generation;
}

bool image_matches_file(const struct image *image, int elf_fd)
{
	if (!image->build_id.size) {
		struct content_id content_id = content_id_compute(elf_fd);

		return content_id_matches(&image->content_id, &content_id);
	}

	AUTO_ELF Elf *elf = elf_open(elf_fd);
	struct build_id build_id = elf ? elf_read_build_id(elf) : (struct build_id){};

	return build_id_matches(&image->build_id, &build_id);
}

void image_compute_content_id(struct image *image)
{
	if (image_has_identity(image))
		return;

	struct content_id content_id = content_id_compute(image->fd);

	if (!image_was_modified(image))
		image->content_id = content_id;
}

/* Applies the strongest test that `image` allows. `elf` is nullptr if `elf_fd` is no ELF file. */
static bool is_mapped_file(const struct image *image, int elf_fd, Elf *elf)
{
	if (image_has_identity(image))
		return image_matches_file(image, elf_fd);
	if (image->elf.inode)
		return is_mapped_inode(image, elf_fd);
	return !elf || file_mapping_fits_elf(&image->elf.first_mapping, elf);
}

bool image_verify_and_attach_fd(struct image *image, int elf_fd)
{
	AUTO_CLOSE int owned_fd = elf_fd;
	AUTO_ELF Elf *elf = elf_open(elf_fd);
	GElf_Ehdr header;

	if (elf_fd < 0 || fstat(elf_fd, &image->elf.stat_at_open) != 0)
		return false;

	if (!is_mapped_file(image, elf_fd, elf)) {
		image->state = IMAGE_CHANGED;
		return false;
	}
	if (!elf || !gelf_getehdr(elf, &header))
		return false;

	unsigned word_size = gelf_getclass(elf) == ELFCLASS64 ? 8 : 4;

	image->state = IMAGE_FOUND;
	image->build_id = elf_read_build_id(elf);
	image->arch = arch_find_by_elf_machine(header.e_machine, word_size);
	image->fd = MOVE_FD(owned_fd);
	read_executable_segments(image, elf);
	return true;
}

bool image_was_modified(const struct image *image)
{
	const struct stat *original = &image->elf.stat_at_open;
	struct stat current;

	return fstat(image->fd, &current) != 0 || current.st_size != original->st_size ||
	       current.st_mtim.tv_sec != original->st_mtim.tv_sec ||
	       current.st_mtim.tv_nsec != original->st_mtim.tv_nsec;
}

bool image_get_linked_address(const struct image *image, uint64_t offset, uint64_t *ret)
{
	vec_foreach(segment, &image->elf.segments) {
		if (offset - segment->offset < segment->size) {
			*ret = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

uint8_t *image_read_code(const struct image *image, uint64_t offset, uint64_t size_bytes)
{
	uint64_t address;

	if (!size_bytes || size_bytes > (uint64_t)image->elf.stat_at_open.st_size ||
	    !image_get_linked_address(image, offset, &address) ||
	    !image_get_linked_address(image, offset + size_bytes - 1, &address))
		return nullptr;

	AUTO_FREE uint8_t *code = xmalloc(size_bytes);
	bool is_complete = pread(image->fd, code, size_bytes, (off_t)offset) == (ssize_t)size_bytes;

	return is_complete && !image_was_modified(image) ? MOVE_POINTER(code) : nullptr;
}
