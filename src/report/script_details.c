/* Collects the perf.data sample fields that `sonde script` prints and a profile does not store. */
#include "report/script_details.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/string.h"
#include "report/script_fields.h"
#include "report/tracepoint_format.h"

static uint32_t intern_scratch(struct script_details *details)
{
	size_t length = details->scratch.count;

	details->scratch.count = 0;
	return length ? string_table_intern_bytes(&details->texts, (char *)details->scratch.items,
						  length)
		      : 0;
}

static uint32_t intern_raw_record(struct script_details *details,
				  const struct perf_data_header *header,
				  const struct sample *sample)
{
	if (!details->tracing_data.count)
		vec_append(&details->tracing_data, header->tracing_data.items,
			   header->tracing_data.count);
	return string_table_intern_bytes(&details->records, sample->raw, sample->raw_size);
}

/* Extracts a C bit field. A big-endian compiler allocates them from the most significant bit. */
static unsigned extract_bit_field(uint64_t word, bool is_big_endian, unsigned first_bit,
				  unsigned width)
{
	return word >> (is_big_endian ? 64 - first_bit - width : first_bit) & (BIT(width) - 1);
}

static void append_branch(byte_vec *text, struct cursor *cursor)
{
	static const char *const branch_type_names[16] = {
		"",	  "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",	"SYSCALL",
		"SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX", "",
	};
	uint64_t from = cursor_read_u64(cursor);
	uint64_t to = cursor_read_u64(cursor);
	uint64_t flags = cursor_read_u64(cursor);
	bool is_big_endian = cursor->needs_byte_swap != HOST_IS_BIG_ENDIAN;
	bool is_mispredicted = extract_bit_field(flags, is_big_endian, 0, 1);
	bool is_predicted = extract_bit_field(flags, is_big_endian, 1, 1);
	bool is_in_transaction = extract_bit_field(flags, is_big_endian, 2, 1);
	bool is_abort = extract_bit_field(flags, is_big_endian, 3, 1);
	unsigned cycle_count = extract_bit_field(flags, is_big_endian, 4, 16);
	unsigned type = extract_bit_field(flags, is_big_endian, 20, 4);
	const char *prediction = "-";

	if (is_predicted)
		prediction = "P";
	else if (is_mispredicted)
		prediction = "M";

	string_append_format(text, " 0x%" PRIx64 "/0x%" PRIx64 "/%s/%c/%c/%u/%s ", from, to,
			     prediction, is_in_transaction ? 'X' : '-', is_abort ? 'A' : '-',
			     cycle_count, branch_type_names[type]);
}

static struct row_detail create_row_detail(struct script_details *details,
					   const struct perf_data_header *header,
					   const struct sample *sample)
{
	struct row_detail row = {
		.ip = sample->ip,
		.has_cookie = sample->valid_fields & SAMPLE_COOKIE,
		.cookie = sample->valid_fields & SAMPLE_COOKIE ? sample->cookie : 0,
		.is_tracepoint =
			header->events.items[sample->event_index].attr.type == PERF_TYPE_TRACEPOINT,
	};

	if ((details->fields & SCRIPT_FIELD_TRACE) && row.is_tracepoint &&
	    (sample->valid_fields & SAMPLE_RAW))
		row.trace = intern_raw_record(details, header, sample);
	if ((details->fields & SCRIPT_FIELD_ADDR) && (sample->valid_fields & SAMPLE_ADDRESS))
		string_append_format(&details->scratch, "%16" PRIx64, sample->address);
	row.addr = intern_scratch(details);
	if ((details->fields & SCRIPT_FIELD_BRSTACK) && (sample->valid_fields & SAMPLE_BRANCHES)) {
		struct cursor cursor = cursor_create(
			sample->branches, sample->branch_count * sizeof(struct perf_branch_entry),
			header->needs_byte_swap);

		while (cursor_get_remaining(&cursor))
			append_branch(&details->scratch, &cursor);
		row.branches = intern_scratch(details);
	}
	return row;
}

static void handle_event(void *context, const struct perf_data_header *header,
			 const struct session_event *event)
{
	struct script_details *details = context;

	if (event->type == SESSION_EVENT_SAMPLE)
		vec_push(&details->rows, create_row_detail(details, header, &event->sample));
	else
		vec_push(&details->rows, (struct row_detail){ .cookie = event->deferred.cookie,
							      .is_deferred_callchain = true });
}

struct row_observer script_details_get_observer(struct script_details *details)
{
	return (struct row_observer){ handle_event, details };
}

void script_details_finish(struct script_details *details)
{
	if (!details->records.entries.count)
		return;

	AUTO_VEC(byte_vec) texts =
		tracepoint_format_records(&details->tracing_data, &details->records);
	AUTO_VEC(u32_vec) text_id_by_record = {};

	vec_push(&text_id_by_record, 0);
	for (size_t offset = 0; offset < texts.count;
	     offset += strlen((char *)texts.items + offset) + 1) {
		AUTO_FREE char *text = string_make_printable((char *)texts.items + offset);

		vec_push(&text_id_by_record, string_table_intern(&details->texts, text));
	}
	if (text_id_by_record.count < string_table_get_count(&details->records))
		log_warning("the tracepoint formats are corrupt, so some fields are omitted");
	vec_grow_zeroed(&text_id_by_record, string_table_get_count(&details->records));
	vec_foreach(row, &details->rows)
		row->trace = text_id_by_record.items[row->trace];
}

void script_details_free(struct script_details *details)
{
	vec_free(&details->rows);
	vec_free(&details->scratch);
	string_table_free(&details->texts);
	string_table_free(&details->records);
	vec_free(&details->tracing_data);
}
