/* Prints the decoded fields of a perf record for `sonde dump`. */
#include "report/dump_event.h"

#include <inttypes.h>

#include "base/string.h"
#include "perf/attr.h"

constexpr size_t HEX_BYTES_PER_LINE = 16;

void dump_print_string(FILE *out, const char *label, const char *text)
{
	if (!text)
		return;

	AUTO_FREE char *printable = string_make_printable(text);

	fprintf(out, "  %s %s\n", label, printable);
}

void dump_print_hex(FILE *out, const void *bytes, size_t size)
{
	for (size_t line_offset = 0; line_offset < size; line_offset += HEX_BYTES_PER_LINE) {
		fprintf(out, "    %04zx:", line_offset);
		for (size_t offset = line_offset;
		     offset < MIN(size, line_offset + HEX_BYTES_PER_LINE); offset++)
			fprintf(out, " %02x", ((const uint8_t *)bytes)[offset]);
		fputc('\n', out);
	}
}

static void print_registers(FILE *out, const struct sample_registers *registers)
{
	uint64_t value;

	fputs("  registers\n", out);
	for (unsigned bit = 0; bit < 64; bit++)
		if (sample_registers_get(registers, bit, &value))
			fprintf(out, "    %2u: %016" PRIx64 "\n", bit, value);
}

static void print_branches(FILE *out, const struct sample *sample, bool needs_byte_swap)
{
	struct cursor cursor = cursor_create(
		sample->branches, sample->branch_count * sizeof(struct perf_branch_entry),
		needs_byte_swap);

	fprintf(out, "  branches %zu\n", sample->branch_count);
	while (cursor_get_remaining(&cursor)) {
		uint64_t from = cursor_read_u64(&cursor);
		uint64_t to = cursor_read_u64(&cursor);
		uint64_t flags = cursor_read_u64(&cursor);

		fprintf(out, "    %016" PRIx64 " -> %016" PRIx64 " flags 0x%" PRIx64 "\n", from, to,
			flags);
	}
}

static void print_sample(FILE *out, const struct sample *sample, bool needs_byte_swap)
{
	fprintf(out, "  event %u ip 0x%" PRIx64 " period %" PRIu64, sample->event_index, sample->ip,
		sample->period);
	if (sample->cpu != NO_ID)
		fprintf(out, " cpu %" PRIu32, sample->cpu);
	if (sample->valid_fields & SAMPLE_ADDRESS)
		fprintf(out, " addr 0x%" PRIx64, sample->address);
	fputc('\n', out);
	if (sample->valid_fields & SAMPLE_RAW) {
		fprintf(out, "  raw %zu bytes\n", sample->raw_size);
		dump_print_hex(out, sample->raw, sample->raw_size);
	}
	if (sample->valid_fields & SAMPLE_BRANCHES)
		print_branches(out, sample, needs_byte_swap);
	if (sample->valid_fields & SAMPLE_REGISTERS)
		print_registers(out, &sample->registers);
	if (sample->valid_fields & SAMPLE_STACK)
		fprintf(out, "  stack %" PRIu64 " bytes\n", sample->stack_copies[0].size);
}

static void print_mmap(FILE *out, const struct mmap_event *mapping)
{
	char build_id_text[BUILD_ID_TEXT_SIZE];

	fprintf(out,
		"  start 0x%" PRIx64 " size 0x%" PRIx64 " offset 0x%" PRIx64 " inode %" PRIu64
		" %s\n",
		mapping->start, mapping->size, mapping->file_offset, mapping->inode,
		mapping->is_executable ? "code" : "data");
	dump_print_string(out, "path", mapping->path);
	if (mapping->build_id.size)
		dump_print_string(out, "build id",
				  build_id_format(&mapping->build_id, build_id_text));
}

static void print_deferred_callchain(FILE *out, const struct deferred_callchain_event *deferred)
{
	fprintf(out, "  cookie 0x%" PRIx64 "\n  chain %zu\n", deferred->cookie,
		deferred->frame_count);
	for (size_t index = 0; index < deferred->frame_count; index++)
		fprintf(out, "    %016" PRIx64 "\n", deferred->callchain[index]);
}

void dump_print_event(FILE *out, const struct session_event *event, bool needs_byte_swap)
{
	fprintf(out, "  time %" PRIu64 " pid %" PRId32 " tid %" PRId32 "\n", event->timestamp_ns,
		(int32_t)event->pid, (int32_t)event->tid);
	switch (event->type) {
	case SESSION_EVENT_SAMPLE:
		print_sample(out, &event->sample, needs_byte_swap);
		break;
	case SESSION_EVENT_DEFERRED_CALLCHAIN:
		print_deferred_callchain(out, &event->deferred);
		break;
	case SESSION_EVENT_MMAP:
		print_mmap(out, &event->mmap);
		break;
	case SESSION_EVENT_COMM:
		dump_print_string(out, event->comm.is_exec ? "exec" : "comm", event->comm.comm);
		break;
	case SESSION_EVENT_FORK:
	case SESSION_EVENT_EXIT:
		fprintf(out, "  parent pid %" PRId32 " tid %" PRId32 "\n",
			(int32_t)event->fork.parent_pid, (int32_t)event->fork.parent_tid);
		break;
	case SESSION_EVENT_THROTTLE:
	case SESSION_EVENT_UNTHROTTLE:
		fprintf(out, "  stream %" PRIu64 "\n", event->throttled_stream_id);
		break;
	case SESSION_EVENT_LOST_RECORDS:
	case SESSION_EVENT_LOST_SAMPLES:
		fprintf(out, "  lost %" PRIu64 "\n", event->lost_count);
		break;
	/* The decoder never produces the other types. */
	default:
		break;
	}
}
