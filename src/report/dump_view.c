/* Prints the records of a perf.data file in file order. */
#include "report/dump_view.h"

#include <inttypes.h>

#include "perf/decode_sample.h"
#include "perf_data/header.h"
#include "report/dump_event.h"

#define FIELDS_BEFORE_CALLCHAIN                                                         \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |  \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ)

// clang-format off
static const char *const type_names[RECORD_USER_LAST + 1] = {
	"UNKNOWN", "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ",
	"SAMPLE", "MMAP2", "AUX", "ITRACE_START", "LOST_SAMPLES", "SWITCH", "SWITCH_CPU_WIDE",
	"NAMESPACES", "KSYMBOL", "BPF_EVENT", "CGROUP", "TEXT_POKE", "AUX_OUTPUT_HW_ID",
	"CALLCHAIN_DEFERRED",
	[RECORD_ATTR] = "ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND",
	"ID_INDEX", "AUXTRACE_INFO", "AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP",
	"STAT_CONFIG", "STAT", "STAT_ROUND", "EVENT_UPDATE", "TIME_CONV", "FEATURE", "COMPRESSED",
	"FINISHED_INIT", "COMPRESSED2", "BPF_METADATA", "SCHEDSTAT_CPU", "SCHEDSTAT_DOMAIN",
};
// clang-format on

struct dump {
	FILE *out;
	const struct perf_data_header *header;
	struct decoder *decoder;
	/* Decodes the fields before a sample's callchain, and prints nothing. */
	struct decoder *prefix_decoder;
	bool was_decoded;
	uint64_t record_count_by_type[ARRAY_SIZE(type_names)];
};

static void print_event(void *context, const struct session_event *event)
{
	struct dump *dump = context;

	dump->was_decoded = true;
	dump_print_event(dump->out, event, dump->header->needs_byte_swap);
}

static void discard_event(void *, const struct session_event *)
{
}

struct dump *dump_create(FILE *out, const struct perf_data_header *header)
{
	struct dump *dump = xmalloc(sizeof(*dump));

	*dump = (struct dump){
		.out = out,
		.header = header,
		.decoder = decoder_create((struct session_event_sink){ print_event, dump }),
		.prefix_decoder =
			decoder_create((struct session_event_sink){ discard_event, nullptr }),
	};
	dump->decoder->event_index_by_id = &header->event_index_by_id;
	dump->prefix_decoder->event_index_by_id = &header->event_index_by_id;
	return dump;
}

void dump_destroy(struct dump *dump)
{
	decoder_destroy(dump->decoder);
	decoder_destroy(dump->prefix_decoder);
	free(dump);
}

static const char *get_context_marker_name(uint64_t word)
{
	static const struct {
		uint64_t word;
		const char *name;
	} markers[] = {
		{ PERF_CONTEXT_HV, " HV" },
		{ PERF_CONTEXT_KERNEL, " KERNEL" },
		{ PERF_CONTEXT_USER, " USER" },
		{ CONTEXT_USER_DEFERRED, " USER_DEFERRED" },
		{ PERF_CONTEXT_GUEST, " GUEST" },
		{ PERF_CONTEXT_GUEST_KERNEL, " GUEST_KERNEL" },
		{ PERF_CONTEXT_GUEST_USER, " GUEST_USER" },
	};

	for (size_t index = 0; index < ARRAY_SIZE(markers); index++)
		if (markers[index].word == word)
			return markers[index].name;
	return "";
}

/*
 * Prints the callchain with its context markers, which the decoder removes. Decoding only the
 * preceding fields leaves `record.body` at the raw callchain.
 */
static void print_raw_callchain(struct dump *dump, struct event_attr attr,
				struct perf_record record)
{
	attr.sample_type &= FIELDS_BEFORE_CALLCHAIN;
	decoder_process_sample(dump->prefix_decoder, &attr, &record);

	uint64_t word_count = cursor_read_u64(&record.body);

	fprintf(dump->out, "  chain %" PRIu64 "\n", word_count);
	while (word_count--) {
		uint64_t word = cursor_read_u64(&record.body);

		fprintf(dump->out, "    %016" PRIx64 "%s\n", word, get_context_marker_name(word));
	}
}

static void handle_record(void *context, const struct perf_data_record *input)
{
	struct dump *dump = context;
	const struct perf_record *record = &input->record;
	bool is_known_type = record->type < ARRAY_SIZE(type_names) && type_names[record->type];
	uint32_t type = is_known_type ? record->type : 0;

	dump->record_count_by_type[type]++;
	dump->was_decoded = false;
	fprintf(dump->out, "%s type %" PRIu32 " misc 0x%x size %zu\n", type_names[type],
		record->type, record->misc, record->body.size + RECORD_HEADER_SIZE);
	if (type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2)
		/* The decompressed records follow. */
		return;
	if (input->attr && !decoder_process_record(dump->decoder, input->attr, *record))
		fputs("  malformed\n", dump->out);
	else if (input->attr && type == PERF_RECORD_SAMPLE &&
		 (input->attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		print_raw_callchain(dump, *input->attr, *record);
	if (!dump->was_decoded)
		dump_print_hex(dump->out, record->body.data, record->body.size);
}

struct perf_data_handler dump_get_handler(struct dump *dump)
{
	return (struct perf_data_handler){ .handle_record = handle_record,
					   .context = dump,
					   .in_time_order = false };
}

static void print_header(FILE *out, const struct perf_data_header *header)
{
	fprintf(out, "\nHeader\n  byte order %s\n",
		header->needs_byte_swap != HOST_IS_BIG_ENDIAN ? "big-endian" : "little-endian");
	dump_print_string(out, "arch", header->arch);
	dump_print_string(out, "host", header->host);
	dump_print_string(out, "kernel", header->kernel_release);
	dump_print_string(out, "perf", header->version);
	dump_print_string(out, "command", header->command);
	fprintf(out, "  unknown features %" PRIu64 "\n", header->unknown_feature_count);
	vec_foreach(entry, &header->build_ids) {
		char id[BUILD_ID_TEXT_SIZE];

		dump_print_string(out, build_id_format(&entry->id, id), entry->path);
	}
}

static void print_attr(FILE *out, const struct perf_data_event *event)
{
	const struct event_attr *attr = &event->attr;

	fprintf(out, "Event %u\n", attr->event_index);
	dump_print_string(out, "name", event->name);
	fprintf(out, "  type %" PRIu32 " config 0x%" PRIx64 " %s %" PRIu64 " flags 0x%" PRIx64 "\n",
		attr->type, attr->config,
		event_attr_has_flag(attr, ATTR_FREQ) ? "frequency" : "period", attr->period,
		attr->flags);
	fprintf(out,
		"  sample_type 0x%" PRIx64 " read_format 0x%" PRIx64
		" branch_sample_type 0x%" PRIx64 "\n",
		attr->sample_type, attr->read_format, attr->branch_sample_type);
	fprintf(out, "  user_registers 0x%" PRIx64 " max_stack %u\n", attr->user_register_mask,
		attr->max_stack);
}

void dump_print_summary(const struct dump *dump)
{
	print_header(dump->out, dump->header);
	vec_foreach(event, &dump->header->events)
		print_attr(dump->out, event);
	fputs("Records\n", dump->out);
	for (size_t type = 0; type < ARRAY_SIZE(type_names); type++)
		if (dump->record_count_by_type[type])
			fprintf(dump->out, "  %-20s%10" PRIu64 "\n", type_names[type],
				dump->record_count_by_type[type]);
}
