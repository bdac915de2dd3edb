/* Loads bpf/sampler.bpf.c with libbpf, and consumes its memory-mapped per-CPU rings. */
#include "capture/bpf_sampler.h"

#include <errno.h>
#include <sys/mman.h>

#include "bpf/object.h"

alignas(uint64_t) static const unsigned char sampler_object_bytes[] = {
#embed "sampler.bpf.o"
};

/* A BPF array map that is mapped into sonde's memory. */
struct shared_array {
	struct bpf_map *map;
	size_t entry_count;
	size_t entry_size;
	void *entries;
};

struct bpf_sampler {
	struct bpf_object *object;
	struct shared_array rings, hints;
	size_t ring_size;
	uint64_t drained_sample_count;
};

static struct bpf_sample_ring *get_ring(const struct bpf_sampler *sampler, size_t cpu)
{
	return (void *)((uint8_t *)sampler->rings.entries + cpu * sampler->rings.entry_size);
}

static struct error *configure_array(const struct bpf_object *object, const char *name,
				     size_t entry_count, size_t entry_size,
				     struct shared_array *array)
{
	*array = (struct shared_array){ .entry_count = entry_count, .entry_size = entry_size };
	TRY(bpf_object_find_map(object, name, &array->map));
	if (bpf_map__set_max_entries(array->map, entry_count) ||
	    bpf_map__set_value_size(array->map, entry_size))
		return error_from_errno(errno,
					"cannot resize the BPF map %s to %zu entries of %zu bytes",
					name, entry_count, entry_size);
	return nullptr;
}

static struct error *map_array(struct shared_array *array)
{
	return bpf_array_map_memory(bpf_map__fd(array->map), array->entry_count * array->entry_size,
				    &array->entries);
}

static void unmap_array(const struct shared_array *array)
{
	if (array->entries)
		munmap(array->entries, array->entry_count * array->entry_size);
}

static struct error *set_config(const struct bpf_object *object,
				const struct bpf_sampler_options *options)
{
	struct bpf_sampler_config config = {
		.filter = options->filter ? target_filter_get_config(options->filter)
					  : target_filter_get_default_config(),
		.ring_size = options->ring_size,
		.red_zone_size = STACK_RED_ZONE_SIZE,
		.include_event_id = options->include_event_id,
	};

	if (options->filter)
		TRY(target_filter_share_table(options->filter, object));
	return bpf_object_set_config(object, &config, sizeof(config));
}

static struct error *load_object(struct bpf_sampler *sampler,
				 const struct bpf_sampler_options *options)
{
	size_t ring_entry_size =
		sizeof(struct bpf_sample_ring) + options->ring_size + SAMPLER_MAX_SAMPLE_SIZE;

	TRY(bpf_object_open_embedded(options->object_bytes ?: sampler_object_bytes,
				     options->object_size ?: sizeof(sampler_object_bytes),
				     &sampler->object));
	if (options->skipped_program_name)
		bpf_program__set_autoload(bpf_object__find_program_by_name(
						  sampler->object, options->skipped_program_name),
					  false);
	TRY(configure_array(sampler->object, "rings", options->ring_count, ring_entry_size,
			    &sampler->rings));
	TRY(configure_array(sampler->object, "hints", SAMPLER_HINT_COUNT,
			    sizeof(struct stack_size_hint), &sampler->hints));
	TRY(set_config(sampler->object, options));
	if (bpf_object__load(sampler->object))
		return error_from_errno(errno, "cannot load the BPF program into the kernel");
	TRY(map_array(&sampler->rings));
	return map_array(&sampler->hints);
}

struct error *bpf_sampler_load(const struct bpf_sampler_options *options, struct bpf_sampler **ret)
{
	struct bpf_sampler *sampler = xcalloc(1, sizeof(*sampler));
	sampler->ring_size = options->ring_size;

	struct error *error = load_object(sampler, options);
	if (error)
		bpf_sampler_destroy(sampler);
	else
		*ret = sampler;
	return error;
}

void bpf_sampler_destroy(struct bpf_sampler *sampler)
{
	if (!sampler)
		return;
	unmap_array(&sampler->rings);
	unmap_array(&sampler->hints);
	bpf_object__close(sampler->object);
	free(sampler);
}

int bpf_sampler_get_program_fd(const struct bpf_sampler *sampler)
{
	return bpf_program__fd(bpf_object__next_program(sampler->object, nullptr));
}

const struct bpf_object *bpf_sampler_get_object(const struct bpf_sampler *sampler)
{
	return sampler->object;
}

size_t bpf_sampler_get_ring_size(const struct bpf_sampler *sampler)
{
	return sampler->ring_size;
}

struct stack_size_hint *bpf_sampler_get_hints(const struct bpf_sampler *sampler)
{
	return sampler->hints.entries;
}

/* Appends the first `size` bytes of `sample` to `batch`, and returns the copy. */
static struct bpf_sample *copy_sample(const struct bpf_sample *sample, size_t size,
				      uint16_t event_index, struct batch *batch)
{
	return memcpy(batch_add_entry(batch, BATCH_ENTRY_BPF_SAMPLE, event_index, size), sample,
		      size);
}

static void copy_sample_without_stack(const struct bpf_sample *sample, uint16_t event_index,
				      struct batch *batch)
{
	size_t size = sizeof(*sample) + sample->kernel_frame_count * sizeof(uint64_t);
	struct bpf_sample *copy = copy_sample(sample, size, event_index, batch);

	copy->flags |= BPF_SAMPLE_TRUNCATED | BPF_SAMPLE_STACK_DROPPED;
	copy->segment_count = MIN(copy->segment_count, 1);
	copy->segments[0].size = 0;
}

void bpf_sampler_drain(struct bpf_sampler *sampler, uint16_t event_index, struct batch *batch,
		       enum drop_policy drop_policy)
{
	for (size_t cpu = 0; cpu < sampler->rings.entry_count; cpu++) {
		struct bpf_sample_ring *ring = get_ring(sampler, cpu);
		/* Pairs with store_release() in commit_sample(). */
		uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);

		for (uint64_t tail = ring->tail; tail != head;) {
			const struct bpf_sample *sample =
				(const void *)(ring->data + (tail & (sampler->ring_size - 1)));

			if (drop_policy == DROP_NONE)
				copy_sample(sample, sample->size, event_index, batch);
			else if (drop_policy == DROP_STACKS)
				copy_sample_without_stack(sample, event_index, batch);
			else
				batch->stats[RECORDING_STAT_LOST_BACKLOG] +=
					sample->flags & BPF_SAMPLE_WAIT ? sample->period : 1;
			sampler->drained_sample_count++;
			tail += sample->size;
			/* The program may overwrite the sample once it has read this tail. */
			__atomic_store_n(&ring->tail, tail, __ATOMIC_RELEASE);
		}
	}
}

uint64_t bpf_sampler_get_drained_count(const struct bpf_sampler *sampler)
{
	return sampler->drained_sample_count;
}

uint64_t bpf_sampler_get_lost_count(const struct bpf_sampler *sampler)
{
	uint64_t lost_count = 0;

	for (size_t cpu = 0; cpu < sampler->rings.entry_count; cpu++)
		lost_count +=
			__atomic_load_n(&get_ring(sampler, cpu)->lost_count, __ATOMIC_RELAXED);
	return lost_count;
}
