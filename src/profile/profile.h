/*
 * The data model that every recorder and importer fills and every report reads. The tables are
 * append-only, and items refer to each other by id. Strings are stored unescaped, so a report must
 * make them printable.
 */
#pragma once

#include "base/build_id.h"
#include "profile/code_snapshot.h"
#include "profile/content_id.h"
#include "profile/recording_stats.h"
#include "profile/sample_table.h"
#include "profile/stack_termination.h"
#include "profile/symbols.h"

/* The values are part of the .sonde file format: never change or reuse one. */
enum header_field {
	HEADER_ARCH = 0,
	HEADER_HOST = 1,
	/* The kernel release. */
	HEADER_KERNEL = 2,
	/* The command line or a description of the profiled target. */
	HEADER_COMMAND = 3,
	/* The producer of the samples, such as "sonde 0.1.0, BPF stack copies". */
	HEADER_SOURCE = 4,
	HEADER_FIELD_COUNT,
};

/* The values are part of the .sonde file format: never change or reuse one. */
enum profile_event_flag : uint32_t {
	/* Weights are nanoseconds. */
	PROFILE_EVENT_FLAG_TIME = 1,
	/* Callchains were requested. */
	PROFILE_EVENT_FLAG_STACKS = 2,
	/* The callchains were unwound from stack copies. */
	PROFILE_EVENT_FLAG_UNWOUND = 4,
	/* The kernel was not sampled. */
	PROFILE_EVENT_FLAG_USER_ONLY = 8,
	/* The input selects this event as the one to show by default. */
	PROFILE_EVENT_FLAG_DEFAULT = 16,
	/* The event follows a clock event in the table, and reports of that event include it. */
	PROFILE_EVENT_FLAG_OFF_CPU = 32,
};

/* The totals of the samples that filters removed from a loaded profile. Files do not store them. */
struct filtered_samples {
	uint64_t sample_count, weight;
	double sum_of_squares; /* of the samples' weights */
};

struct profile_event {
	const char *name;
	uint64_t period; /* the weight between samples, or 0 if it varied */
	enum profile_event_flag flags;
	struct filtered_samples filtered;
};

struct profile_image {
	const char *path;
	enum image_kind kind;
	struct build_id build_id;
	struct content_id content_id; /* known only if there is no build id */
	/* The input gave only a path, so the ids are those of a local file. Files do not store it.
	 */
	bool is_identity_assumed;
};

/* A thread with one command name. An exec or a rename creates another entry. */
struct profile_thread {
	const char *comm;  /* "" if unknown */
	uint32_t pid, tid; /* NO_ID if unknown */
};

/* The values are part of the .sonde file format: never change or reuse one. */
enum location_kind {
	LOCATION_EXACT = 0,   /* the sampled instruction, or one that a signal interrupted */
	LOCATION_RETURN = 1,  /* a return address, which follows the call instruction */
	LOCATION_INVALID = 2, /* a value that cannot be a return address */
	LOCATION_KIND_COUNT,
};

struct location {
	uint64_t offset; /* in the image; for image 0, the address */
	uint32_t image;
	enum location_kind kind;
};

/*
 * Stacks form a forest, and a stack's id is that of its leaf node. The first STACK_ROOT_COUNT nodes
 * have no location: node N is the root of all stacks whose `enum stack_termination` is N. A
 * parent's id is lower than its child's. STACK_ROOT_COUNT is part of the .sonde file format.
 */
constexpr uint32_t STACK_ROOT_COUNT = 32;

struct stack_node {
	uint32_t parent, location;
};

/* Replaces the stack of a sample that a recorder has already written. */
struct stack_update {
	uint64_t sample_index; /* counted from the start of the recording */
	uint32_t stack;
	/* Lets an observer subtract the sample that it has already counted. It is not written. */
	struct sample_row previous_row;
};

/* A time range in which samples were lost. */
struct loss_interval {
	uint64_t start_ns, end_ns;
};

struct profile {
	const char *header[HEADER_FIELD_COUNT];	       /* "" if unknown */
	uint64_t start_timestamp_ns, end_timestamp_ns; /* on the sample clock */
	/* `start_timestamp_ns` on the real-time clock, or 0 if unknown. */
	uint64_t start_realtime_ns;
	uint64_t stats[RECORDING_STAT_COUNT];
	VEC(struct loss_interval) losses;

	VEC(struct profile_event) events;
	VEC(struct profile_image) images; /* image 0 is "[unknown]", of kind IMAGE_NONE */
	VEC(struct profile_thread) threads;
	VEC(struct location) locations;
	VEC(struct stack_node) nodes;
	code_snapshot_vec code_snapshots;

	/* The samples of a loaded profile are in timestamp order. */
	struct sample_table samples;
	/* The number of earlier samples that were written and then removed from `samples`. */
	uint64_t written_sample_count;
	VEC(struct stack_update) stack_updates; /* not written yet */

	/* Owns the strings that the members above point to. */
	struct string_table strings;
	/* These index only the items that were interned, not those that were appended directly. */
	struct intern_index thread_index, location_index, node_index;

	/* The profile owns this object, but lends it to the output thread while one is running. */
	struct profile_symbols *symbols;
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

static inline void profile_destroy_variable(struct profile **profile)
{
	profile_destroy(*profile);
}
#define AUTO_PROFILE AUTO(profile_destroy_variable)

/*
 * Moves everything but the symbols from `profile` to a new profile, which the caller owns.
 * `profile` keeps a copy of the header and the events, and starts at the returned profile's end.
 * `profile->symbols` keeps its address and is not accessed, so another thread may be using it.
 */
struct profile *profile_rotate(struct profile *profile);

/* Returns a copy of `string` that `profile` owns. Equal strings give the same pointer. */
const char *profile_intern_string(struct profile *profile, const char *string);

/* Each of these copies the strings in its argument and returns the item's id. */
uint32_t profile_add_event(struct profile *profile, struct profile_event event);
uint32_t profile_add_image(struct profile *profile, struct profile_image image);
uint32_t profile_intern_thread(struct profile *profile, struct profile_thread thread);
uint32_t profile_intern_location(struct profile *profile, struct location location);
uint32_t profile_intern_node(struct profile *profile, uint32_t parent, uint32_t location);

/* Appends one sample and returns its index, counted from the start of the recording. */
uint64_t profile_add_sample(struct profile *profile, const struct sample_row *row);

/* Appends a row that represents `sample_count` samples, whose weights sum to `row->weight`. */
void profile_add_aggregated_sample(struct profile *profile, const struct sample_row *row,
				   uint64_t sample_count);

/*
 * Replaces the stack of the sample at `sample_index`, a result of profile_add_sample(). If that
 * sample is already written, this queues a stack update that holds `previous_row`.
 */
void profile_update_sample_stack(struct profile *profile, uint64_t sample_index,
				 const struct sample_row *previous_row, uint32_t stack);

/* Removes the first `row_count` samples. The indexes of later samples do not change. */
void profile_drop_samples(struct profile *profile, size_t row_count);

/* Sorts the samples by timestamp. The sort is stable. */
void profile_sort_samples(struct profile *profile);

/* Returns the thread's name, followed by its tid if that is known. The caller frees the string. */
char *profile_format_thread_label(const struct profile_thread *thread);

/* Returns the number of off-CPU events that follow `event_index` and belong to that event. */
uint32_t profile_count_off_cpu_events(const struct profile *profile, uint32_t event_index);

static inline uint64_t profile_get_duration_ns(const struct profile *profile)
{
	return saturating_sub(profile->end_timestamp_ns, profile->start_timestamp_ns);
}

static inline const char *profile_get_title(const struct profile *profile)
{
	return *profile->header[HEADER_COMMAND] ? profile->header[HEADER_COMMAND] : "profile";
}

static inline bool stack_is_root(uint32_t node)
{
	return node < STACK_ROOT_COUNT;
}

/* Returns whether `stack` is a node of `profile`. Roots without a termination reason are not. */
static inline bool profile_has_stack(const struct profile *profile, uint64_t stack)
{
	return stack < STACK_TERMINATION_COUNT ||
	       (stack >= STACK_ROOT_COUNT && stack < profile->nodes.count);
}

/* Returns the offset at which to symbolize `location`. */
static inline uint64_t location_get_lookup_offset(const struct location *location)
{
	/* After a noreturn call, the return address may belong to the next function. */
	return location->kind == LOCATION_RETURN ? location->offset - 1 : location->offset;
}
