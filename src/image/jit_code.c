/* Matches the times at which each JIT address was sampled with the load times of functions. */
#include "image/jit_code.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/sort.h"
#include "base/string.h"
#include "base/string_table.h"
#include "image/jit_history.h"
#include "image/jitdump.h"
#include "image/perf_map.h"

/* The files can still grow if perf.data is a pipe. This is measured in sample time. */
constexpr uint64_t PERF_DATA_READ_INTERVAL_NS = 100 * NS_PER_MS;
/* A sample this long after a line's load time certainly follows the write of that line. */
constexpr uint64_t CONFIRMATION_DELAY_NS = 20 * NS_PER_MS;
constexpr size_t MAX_LABEL_NAME_COUNT = 3;
/* The `load_count` of a code version in which no function is known at the address. */
constexpr uint64_t NO_LOADS = 0;

/* The sources, in order of precedence. */
enum jit_source { JIT_SOURCE_JITDUMP, JIT_SOURCE_PERF_MAP, JIT_SOURCE_COUNT };

/* The samples of one address in one code version. */
struct sample_span {
	uint64_t first_ns, last_ns;
	uint64_t load_count; /* the result of count_loads() for these samples */
};

struct sampled_address {
	uint64_t address;
	VEC(struct sample_span) span_by_version;
	uint64_t max_load_count;
	/* The version of the latest sample, and the `epoch` of the table at that sample. */
	unsigned current_version;
	uint64_t epoch;
};

struct jit_code {
	const struct image *image;
	pthread_mutex_t lock;
	struct arena arena;
	struct string_table labels;
	struct jit_history histories[JIT_SOURCE_COUNT];
	/* The maximum `latest_ns` of all functions. */
	uint64_t last_load_ns;
	atomic_uint_fast64_t revision;

	struct map sampled_addresses; /* address to struct sampled_address */
	/* The addresses that were sampled before any function was known there. */
	VEC(const struct sampled_address *) unknown_addresses;
	uint64_t unknown_addresses_revision;
	uint64_t last_sample_ns;
	/* The code version of every address stays the same for as long as `epoch` does. */
	uint64_t epoch, epoch_timestamp_ns, epoch_bound_count;

	uint64_t next_read_ns; /* samples before this time do not cause a read */
	const char *dump_path; /* nullptr if the process has no jitdump file */
	int dump_fd, map_fd;
	struct jitdump dump;
	struct perf_map map;
};

/* The newest function that may have been at an address, and the names of all such functions. */
struct candidates {
	const struct jit_function *newest;
	const char *names[MAX_LABEL_NAME_COUNT + 1]; /* distinct, newest first */
	size_t name_count;
};

static void add_function(struct jit_code *code, enum jit_source source,
			 const struct jit_function *function)
{
	jit_history_add(&code->histories[source], function);
	code->last_load_ns = MAX(code->last_load_ns, function->load_time.latest_ns);
	code->revision++;
	code->epoch++;
	/* The counts of the two epochs are not comparable. */
	code->epoch_bound_count = UINT64_MAX;
}

static void add_jitdump_function(void *context, const struct jit_function *entry)
{
	struct jit_code *code = context;
	struct jit_function function = *entry;

	if (code->image->jit.has_other_clock)
		function.load_time = UNKNOWN_JIT_LOAD_TIME;
	add_function(code, JIT_SOURCE_JITDUMP, &function);
}

static bool is_duplicate_function(const struct jit_history *history,
				  const struct jit_function *function)
{
	uint32_t index = jit_history_find_last(history, function->start, history->functions.count);

	if (index == NO_ID)
		return false;

	const struct jit_function *previous = &history->functions.items[index];
	return previous->start == function->start && previous->size == function->size &&
	       strcmp(previous->name, function->name) == 0;
}

static void add_perf_map_function(void *context, const struct jit_function *entry)
{
	struct jit_code *code = context;
	struct jit_function function = *entry;

	/* A JVM rewrites its entire perf map on each request. */
	if (is_duplicate_function(&code->histories[JIT_SOURCE_PERF_MAP], entry))
		return;
	function.name = arena_strdup(&code->arena, entry->name);
	if (code->image->jit.is_from_perf_data)
		function.load_time = UNKNOWN_JIT_LOAD_TIME;
	add_function(code, JIT_SOURCE_PERF_MAP, &function);
}

/* These files are in world-writable directories, and remain after their process has exited. */
static bool is_file_trusted(const struct image *image, int file_fd)
{
	struct stat status;

	if (fstat(file_fd, &status) != 0)
		return false;

	bool has_trusted_owner = image->jit.owner_uid == ANY_OWNER_UID ||
				 status.st_uid == image->jit.owner_uid || status.st_uid == 0;
	uint64_t mtime_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;

	return has_trusted_owner && mtime_ns >= image->jit.process_start_realtime_ns;
}

/* Opens `path` unless `*file_fd` is open. Returns whether `*file_fd` is a trusted, open file. */
static bool open_trusted_file(const struct image *image, const char *path, int *file_fd)
{
	if (*file_fd < 0)
		*file_fd = file_open_regular(image->root_fd, path);
	if (*file_fd >= 0 && !is_file_trusted(image, *file_fd))
		close_and_reset_fd(file_fd);
	return *file_fd >= 0;
}

/* Code that ran before its line was in the perf map proves that the runtime buffers its lines. */
static void detect_buffered_perf_map(struct jit_code *code)
{
	const struct jit_history *history = &code->histories[JIT_SOURCE_PERF_MAP];
	size_t unknown_count = 0;

	if (code->map.is_buffered || code->unknown_addresses_revision == code->revision)
		return;
	vec_foreach(item, &code->unknown_addresses) {
		const struct sampled_address *sampled = *item;
		uint32_t index = jit_history_find_first(history, sampled->address);

		if (index == NO_ID) {
			code->unknown_addresses.items[unknown_count++] = sampled;
		} else if (sampled->span_by_version.items[0].first_ns <
			   history->functions.items[index].load_time.earliest_ns) {
			code->map.is_buffered = true;
		}
	}
	code->unknown_addresses.count = unknown_count;
	code->unknown_addresses_revision = code->revision;
}

static void read_new_entries(struct jit_code *code)
{
	bool was_buffered = code->map.is_buffered;
	uint64_t start_ns = clock_get_monotonic_ns();

	if (code->dump_path && open_trusted_file(code->image, code->dump_path, &code->dump_fd))
		jitdump_read(&code->dump, code->dump_fd, &code->arena, add_jitdump_function, code);
	if (open_trusted_file(code->image, code->image->path, &code->map_fd)) {
		perf_map_read(&code->map, code->map_fd, add_perf_map_function, code);
		detect_buffered_perf_map(code);
	}
	code->map.last_read_ns = start_ns;
	if (code->map.is_buffered != was_buffered)
		code->revision++;
}

struct jit_code *jit_code_create(const struct image *image)
{
	struct jit_code *code = xmalloc(sizeof(*code));

	*code = (struct jit_code){
		.image = image,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.epoch = 1,
		.dump_fd = -1,
		.map_fd = -1,
	};
	return code;
}

void jit_code_destroy(struct jit_code *code)
{
	map_foreach(entry, &code->sampled_addresses) {
		struct sampled_address *sampled = map_entry_get_pointer(entry);

		vec_free(&sampled->span_by_version);
	}
	map_free(&code->sampled_addresses);
	vec_free(&code->unknown_addresses);
	for (size_t source = 0; source < JIT_SOURCE_COUNT; source++)
		jit_history_free(&code->histories[source]);
	string_table_free(&code->labels);
	jitdump_free(&code->dump);
	arena_free(&code->arena);
	close_and_reset_fd(&code->dump_fd);
	close_and_reset_fd(&code->map_fd);
	free(code);
}

void jit_code_attach_jitdump(struct jit_code *code, const char *path)
{
	pthread_mutex_lock(&code->lock);
	if (!code->dump_path)
		code->dump_path = arena_strdup(&code->arena, path);
	code->next_read_ns = 0;
	pthread_mutex_unlock(&code->lock);
}

void jit_code_advance(struct jit_code *code, uint64_t timestamp_ns)
{
	pthread_mutex_lock(&code->lock);
	if (timestamp_ns >= code->next_read_ns) {
		read_new_entries(code);
		code->next_read_ns = code->image->jit.is_from_perf_data
					     ? timestamp_ns + PERF_DATA_READ_INTERVAL_NS
					     : code->map.last_read_ns;
	}
	pthread_mutex_unlock(&code->lock);
}

void jit_code_refresh(struct jit_code *code)
{
	pthread_mutex_lock(&code->lock);
	read_new_entries(code);
	pthread_mutex_unlock(&code->lock);
}

static size_t count_possibly_loaded(const struct jit_history *history, uint64_t timestamp_ns)
{
	return vec_find_upper_bound(&history->functions, load_time.earliest_ns, timestamp_ns);
}

static size_t count_certainly_loaded(const struct jit_history *history, uint64_t timestamp_ns)
{
	return vec_find_upper_bound(&history->functions, load_time.latest_ns, timestamp_ns);
}

/* Starts a new epoch if a bound of any load time is between the last sample and `timestamp_ns`. */
static void update_epoch(struct jit_code *code, uint64_t timestamp_ns)
{
	uint64_t bound_count = 0;

	for (size_t source = 0; source < JIT_SOURCE_COUNT; source++)
		bound_count += count_possibly_loaded(&code->histories[source], timestamp_ns) +
			       count_certainly_loaded(&code->histories[source], timestamp_ns);
	if (bound_count != code->epoch_bound_count)
		code->epoch++;
	code->epoch_bound_count = bound_count;
	code->epoch_timestamp_ns = timestamp_ns;
}

/*
 * Returns a number that grows when a function may have been loaded at `address`, and again when it
 * has certainly been loaded. It is NO_LOADS before the first function.
 */
static uint64_t count_loads(const struct jit_code *code, uint64_t address, uint64_t timestamp_ns)
{
	uint64_t load_count = NO_LOADS;

	for (size_t source = 0; source < JIT_SOURCE_COUNT; source++) {
		const struct jit_history *history = &code->histories[source];
		uint32_t index = jit_history_find_last(
			history, address, count_possibly_loaded(history, timestamp_ns));

		if (index == NO_ID)
			continue;

		bool is_certain =
			history->functions.items[index].load_time.latest_ns <= timestamp_ns;
		load_count += 2 * (uint64_t)index + (is_certain ? 2 : 1);
	}
	return load_count;
}

static struct sampled_address *find_or_create_sampled_address(struct jit_code *code,
							      uint64_t address)
{
	struct sampled_address *sampled = map_get_pointer(&code->sampled_addresses, address);

	if (!sampled) {
		sampled = arena_allocate(&code->arena, sizeof(*sampled));
		*sampled = (struct sampled_address){ .address = address };
		map_put_pointer(&code->sampled_addresses, address, sampled);
	}
	return sampled;
}

static unsigned find_or_create_version(struct jit_code *code, struct sampled_address *sampled,
				       uint64_t timestamp_ns)
{
	uint64_t load_count = count_loads(code, sampled->address, timestamp_ns);
	size_t version_count = sampled->span_by_version.count;

	for (size_t version = version_count; load_count <= sampled->max_load_count && version--;)
		if (sampled->span_by_version.items[version].load_count == load_count)
			return version;

	if (load_count == NO_LOADS && !version_count)
		vec_push(&code->unknown_addresses, sampled);
	sampled->max_load_count = MAX(sampled->max_load_count, load_count);
	vec_push(&sampled->span_by_version, (struct sample_span){ .first_ns = timestamp_ns,
								  .last_ns = timestamp_ns,
								  .load_count = load_count });
	return version_count;
}

/* Returns the time up to which every load has been followed by a sample. */
static uint64_t get_confirmed_time(const struct jit_code *code)
{
	return saturating_sub(code->last_sample_ns, CONFIRMATION_DELAY_NS);
}

unsigned jit_code_add_sample(struct jit_code *code, uint64_t address, uint64_t timestamp_ns)
{
	pthread_mutex_lock(&code->lock);
	if (timestamp_ns != code->epoch_timestamp_ns)
		update_epoch(code, timestamp_ns);
	/* The files are read ahead of the samples, so a span can grow into a load time. */
	if (get_confirmed_time(code) <= code->last_load_ns)
		code->revision++;
	code->last_sample_ns = MAX(code->last_sample_ns, timestamp_ns);

	struct sampled_address *sampled = find_or_create_sampled_address(code, address);
	if (sampled->epoch != code->epoch) {
		sampled->current_version = find_or_create_version(code, sampled, timestamp_ns);
		sampled->epoch = code->epoch;
	}

	struct sample_span *span = &sampled->span_by_version.items[sampled->current_version];
	unsigned code_version = span->load_count == NO_LOADS ? NO_ID : sampled->current_version;

	span->first_ns = MIN(span->first_ns, timestamp_ns);
	span->last_ns = MAX(span->last_ns, timestamp_ns);
	pthread_mutex_unlock(&code->lock);
	return code_version;
}

/*
 * Returns the number of functions that may have been loaded at `timestamp_ns`, with regard to
 * buffering. A line that no sample follows counts as buffered, because exit() flushes streams.
 */
static size_t count_candidate_functions(const struct jit_code *code,
					const struct jit_history *history, uint64_t timestamp_ns)
{
	size_t buffered_count = vec_find_upper_bound(&history->functions,
						     load_time.earliest_buffered_ns, timestamp_ns);

	if (code->map.is_buffered ||
	    buffered_count > count_certainly_loaded(history, get_confirmed_time(code)))
		return buffered_count;
	return count_possibly_loaded(history, timestamp_ns);
}

static void add_candidate(struct candidates *candidates, const struct jit_function *function)
{
	if (!candidates->newest)
		candidates->newest = function;
	for (size_t i = 0; i < candidates->name_count; i++)
		if (strcmp(candidates->names[i], function->name) == 0)
			return;
	candidates->names[candidates->name_count++] = function->name;
}

/* Adds the functions of `history` that may have been at `address` during `span`. */
static void collect_candidates(const struct jit_code *code, const struct jit_history *history,
			       uint64_t address, struct sample_span span,
			       struct candidates *candidates)
{
	size_t end_index = count_candidate_functions(code, history, span.last_ns);

	while (candidates->name_count < ARRAY_SIZE(candidates->names)) {
		uint32_t index = jit_history_find_last(history, address, end_index);

		if (index == NO_ID)
			return;
		add_candidate(candidates, &history->functions.items[index]);
		if (history->functions.items[index].load_time.latest_ns <= span.first_ns)
			return;
		end_index = index;
	}
}

static struct candidates find_candidates(const struct jit_code *code, uint64_t address,
					 struct sample_span span)
{
	struct candidates candidates = {};

	/* A jitdump file has more detail, but .NET 10 truncates its file, so the map fills gaps. */
	for (size_t source = 0; !candidates.newest && source < JIT_SOURCE_COUNT; source++)
		collect_candidates(code, &code->histories[source], address, span, &candidates);
	/* A runtime may describe its existing code long after it has generated that code. */
	for (size_t source = 0; !candidates.newest && source < JIT_SOURCE_COUNT; source++) {
		const struct jit_history *history = &code->histories[source];
		uint32_t index = jit_history_find_first(history, address);

		if (index != NO_ID)
			add_candidate(&candidates, &history->functions.items[index]);
	}
	return candidates;
}

/* Returns a label such as "[ambiguous: old | new]", which lists the newest names. */
static const char *intern_ambiguous_label(struct jit_code *code,
					  const struct candidates *candidates)
{
	AUTO_VEC(byte_vec) label = {};

	string_append(&label, "[ambiguous: ");
	if (candidates->name_count > MAX_LABEL_NAME_COUNT)
		string_append(&label, "... | ");
	for (size_t i = MIN(candidates->name_count, MAX_LABEL_NAME_COUNT); i--;) {
		string_append(&label, candidates->names[i]);
		string_append(&label, i ? " | " : "]");
	}
	vec_push(&label, '\0');
	return string_table_get(&code->labels,
				string_table_intern(&code->labels, (const char *)label.items));
}

struct jit_symbol jit_code_find_symbol(struct jit_code *code, unsigned code_version,
				       uint64_t address)
{
	struct sample_span span = { .last_ns = UINT64_MAX };
	struct jit_symbol symbol = {};

	pthread_mutex_lock(&code->lock);

	const struct sampled_address *sampled = map_get_pointer(&code->sampled_addresses, address);
	if (sampled && code_version < sampled->span_by_version.count)
		span = sampled->span_by_version.items[code_version];

	struct candidates candidates = find_candidates(code, address, span);
	if (candidates.name_count > 1) {
		symbol.name = intern_ambiguous_label(code, &candidates);
		symbol.is_ambiguous = true;
	} else if (candidates.newest) {
		symbol.name = candidates.newest->name;
		symbol.function = *candidates.newest;
	}
	pthread_mutex_unlock(&code->lock);
	return symbol;
}

uint64_t jit_code_get_revision(const struct jit_code *code)
{
	return atomic_load(&code->revision);
}
