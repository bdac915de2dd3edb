/* Copies a vDSO from the memory of this process or of a target. */
#include "image/vdso.h"

#include <inttypes.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/file.h"

constexpr uint64_t MAX_VDSO_BYTES = MIB;

static int copy_to_memfd(const void *bytes, ssize_t size_bytes)
{
	AUTO_CLOSE int copy_fd = memfd_create("vdso", MFD_CLOEXEC);

	return write(copy_fd, bytes, size_bytes) == size_bytes ? MOVE_FD(copy_fd) : -1;
}

int vdso_open_host(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return -1;

	/* The section header table is the last part of the image. */
	ssize_t size_bytes = header->e_shoff + header->e_shnum * header->e_shentsize;

	return copy_to_memfd(header, size_bytes);
}

int vdso_open_process(uint32_t pid, uint64_t address, uint64_t size_bytes)
{
	AUTO_FREE char *memory_path = xasprintf("/proc/%" PRIu32 "/mem", pid);
	AUTO_CLOSE int memory_fd = open(memory_path, O_RDONLY | O_CLOEXEC);
	size_t buffer_size = MIN(size_bytes, MAX_VDSO_BYTES);
	AUTO_FREE char *buffer = xmalloc(buffer_size);
	ssize_t read_size = pread(memory_fd, buffer, buffer_size, address);

	return read_size > 0 ? copy_to_memfd(buffer, read_size) : -1;
}
