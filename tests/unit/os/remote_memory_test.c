/* Tests remote reads on the memory of the test process itself. */
#include "os/remote_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/test.h"

TEST(read_of_several_system_calls_ends_at_first_unreadable_page)
{
	constexpr size_t READABLE_SIZE = MIB;
	constexpr size_t START_OFFSET = 100;
	uint8_t *memory =
		mmap(nullptr, 2 * READABLE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	AUTO_FREE uint8_t *buffer = xmalloc(2 * READABLE_SIZE);
	uint64_t seed = 1;
	size_t size;

	assert_int_equal(mprotect(memory, READABLE_SIZE, PROT_READ | PROT_WRITE), 0);
	for (size_t i = 0; i < READABLE_SIZE; i++)
		memory[i] = random_get_u64(&seed);
	assert_ok(remote_memory_read(getpid(), (uintptr_t)memory + START_OFFSET, buffer,
				     2 * READABLE_SIZE, &size));
	assert_int_equal(size, READABLE_SIZE - START_OFFSET);
	assert_memory_equal(buffer, memory + START_OFFSET, size);
	munmap(memory, 2 * READABLE_SIZE);
}

TEST(read_of_unmapped_address_fails)
{
	uint64_t buffer;
	size_t size;

	assert_error(remote_memory_read(getpid(), 8, &buffer, sizeof(buffer), &size),
		     "cannot read address 0x8");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(read_of_several_system_calls_ends_at_first_unreadable_page),
		cmocka_unit_test(read_of_unmapped_address_fails),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
