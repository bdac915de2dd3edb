/* Detects and unpacks a pprof message within fixed memory limits. */
#include "import/pprof_message.h"

#include "profile/limits.h"

constexpr unsigned MAX_FIELD_NUMBER = 15;

static bool has_control_byte(const uint8_t *bytes, size_t size)
{
	for (size_t offset = 0; offset < size; offset++) {
		if (bytes[offset] < '\t')
			return true;
	}
	return false;
}

/*
 * Protobuf has no magic number. The first byte must be the tag of a Profile field, and a control
 * byte, such as the zero length of the first string, must appear early to rule out text.
 */
bool pprof_detect(const void *head, size_t size)
{
	const uint8_t *bytes = head;

	if (size < 2)
		return false;

	unsigned field_number = bytes[0] >> 3;
	unsigned wire_type = bytes[0] & 7;
	bool is_integer_field = (field_number >= 7 && field_number <= 10) || field_number >= 12;
	unsigned expected_wire_type = is_integer_field ? PROTOBUF_C_WIRE_TYPE_VARINT
						       : PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;

	return field_number && field_number <= MAX_FIELD_NUMBER &&
	       wire_type == expected_wire_type && has_control_byte(bytes, MIN(size, 64));
}

struct bounded_allocator {
	struct arena *arena;
	uint64_t remaining_bytes;
};

/* Two bytes of input can make protobuf-c allocate a message struct, so the total needs a limit. */
static void *allocate_within_limit(void *context, size_t size)
{
	struct bounded_allocator *allocator = context;

	allocator->remaining_bytes = saturating_sub(allocator->remaining_bytes, size);
	return allocator->remaining_bytes ? arena_allocate(allocator->arena, size) : nullptr;
}

static void free_noop(void *, void *)
{
}

struct error *pprof_unpack(struct import_input input, struct arena *arena, Pprof__Profile **ret)
{
	struct bounded_allocator allocator = { arena,
					       pprof_get_max_unpacked_size(input.stored_size) };
	ProtobufCAllocator protobuf_allocator = {
		.alloc = allocate_within_limit,
		.free = free_noop,
		.allocator_data = &allocator,
	};

	if (input.size > pprof_get_max_message_size(input.stored_size))
		return error_create("the pprof profile has %zu bytes, which is past the limit of "
				    "512 MiB, or 32 MiB plus 100 times its compressed size",
				    input.size);
	*ret = pprof__profile__unpack(&protobuf_allocator, input.size, input.bytes);
	if (*ret)
		return nullptr;
	if (!allocator.remaining_bytes)
		return error_create("the pprof profile has too many items: they exceed the limit "
				    "of 256 MiB plus 256 times the file size");
	return error_create("the file is a truncated or corrupt pprof profile, or not a profile");
}
