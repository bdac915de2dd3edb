/* Reads another process's memory with process_vm_readv(2). */
#include "os/remote_memory.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/uio.h>

/* Every page size is a multiple of this, so an aligned chunk never spans two pages. */
constexpr size_t CHUNK_SIZE = 4096;
constexpr size_t MAX_CHUNKS_PER_CALL = 64;

/*
 * Reads `destination.iov_len` bytes with one iovec for each chunk, because process_vm_readv(2)
 * guarantees partial transfers only at the granularity of an iovec.
 */
static ssize_t read_chunks(pid_t tid, uint64_t address, struct iovec destination)
{
	struct iovec chunks[MAX_CHUNKS_PER_CALL];
	size_t chunk_count = 0;

	for (size_t remaining = destination.iov_len; remaining;) {
		size_t size = MIN(remaining, CHUNK_SIZE - address % CHUNK_SIZE);

		chunks[chunk_count++] = (struct iovec){ (void *)(uintptr_t)address, size };
		address += size;
		remaining -= size;
	}
	return process_vm_readv(tid, &destination, 1, chunks, chunk_count, 0);
}

struct error *remote_memory_read(pid_t tid, uint64_t address, void *buffer, size_t size,
				 size_t *ret_size)
{
	size_t offset = 0;

	while (offset < size) {
		size_t max_size =
			MAX_CHUNKS_PER_CALL * CHUNK_SIZE - (address + offset) % CHUNK_SIZE;
		struct iovec destination = { (uint8_t *)buffer + offset,
					     MIN(size - offset, max_size) };
		ssize_t read_size = read_chunks(tid, address + offset, destination);

		if (read_size < 0 && offset == 0)
			return error_from_errno(errno,
						"cannot read address %#" PRIx64 " of thread %d",
						address, tid);
		if (read_size > 0)
			offset += read_size;
		if (read_size != (ssize_t)destination.iov_len)
			break;
	}
	*ret_size = offset;
	return nullptr;
}
