/* Converts addresses to image offsets, selects JIT code versions, and interns the stack nodes. */
#include "session/intern_stack.h"

#include "image/jit_code.h"

static uint32_t intern_image(struct session *session, struct dso *dso)
{
	if (unlikely(dso->profile_image_id == NO_ID)) {
		const struct image *image = dso_get_image(dso);

		dso->is_referenced = true;
		dso->profile_image_id = profile_add_image(
			session->profile,
			(struct profile_image){
				.path = image->path,
				.kind = image->kind,
				.build_id = image->build_id,
				.content_id = image->content_id,
				.is_identity_assumed = image->elf.is_identity_assumed,
			});
		vec_push(&session->new_images, image);
	}
	return dso->profile_image_id;
}

uint32_t stack_append_frame(struct session *session, uint32_t stack, struct dso *dso,
			    struct location location)
{
	struct profile *profile = session->profile;

	location.image = dso ? intern_image(session, dso) : 0;
	return profile_intern_node(profile, stack, profile_intern_location(profile, location));
}

/* Reads the JIT records up to `timestamp_ns`. */
static void advance_jit_code(struct dso *jit, uint64_t timestamp_ns)
{
	const struct image *image = dso_get_image(jit);

	if (image->state == IMAGE_FOUND)
		jit_code_advance(image->jit.code, timestamp_ns);
}

/* Returns the DSO of the code version that is at the address of `frame` at the current time. */
static struct dso *find_jit_dso(struct session *session, struct process *process,
				const struct frame *frame)
{
	if (!process->jit) {
		process->jit = dso_cache_find_or_create_jit(&session->dso_cache, process->pid);
		advance_jit_code(process->jit, session->timestamp_ns);
	}

	uint64_t address = frame_get_lookup_address(frame);
	struct dso *version = dso_find_jit_version(process->jit, address, session->timestamp_ns);

	for (size_t index = process->inherited_jit_code.count; !version && index--;) {
		struct inherited_jit_code code = process->inherited_jit_code.items[index];

		advance_jit_code(code.jit, code.fork_timestamp_ns);
		version = dso_find_jit_version(code.jit, address, code.fork_timestamp_ns);
	}
	return version ?: process->jit;
}

struct dso *stack_find_user_dso(struct session *session, struct process *process,
				const struct frame *frame)
{
	return frame->mapping->dso ?: find_jit_dso(session, process, frame);
}

struct dso *stack_find_kernel_dso(const struct session *session, uint64_t address)
{
	const struct mapping *mapping =
		address_space_find(&session->tasks.kernel_address_space, address);

	return mapping ? mapping->dso : session->kernel_dso;
}

/* Appends `frame` to `stack`, and returns its entry for the stack cache. */
static struct cached_frame append_user_frame(struct session *session, struct process *process,
					     uint32_t stack, const struct frame *frame)
{
	struct location location = { .offset = frame->pc, .kind = frame->kind };
	struct cached_frame cached = { .pc = frame->pc, .kind = frame->kind };
	struct dso *dso = nullptr;

	if (frame->mapping) {
		location.offset = mapping_get_image_offset(frame->mapping, frame->pc);
		dso = stack_find_user_dso(session, process, frame);
		if (!frame->mapping->dso)
			cached.jit_version = dso;
	}
	cached.node = stack_append_frame(session, stack, dso, location);
	return cached;
}

/* Reduces the stack cache of `thread` to the outer frames that `callchain` can reuse. */
static void trim_stack_cache(struct session *session, struct thread *thread,
			     const struct callchain *callchain)
{
	struct stack_cache *cache = &thread->stack_cache;
	struct process *process = thread->process;
	size_t shared_count = 0;

	if (process->jit)
		advance_jit_code(process->jit, session->timestamp_ns);
	if (cache->root == callchain->termination && cache->generation == process->generation) {
		size_t max_count = MIN(cache->frames.count, callchain->frame_count);
		const struct frame *end = callchain->frames + callchain->frame_count;

		for (; shared_count < max_count; shared_count++) {
			const struct cached_frame *cached = &cache->frames.items[shared_count];
			const struct frame *frame = end - 1 - shared_count;

			if (cached->pc != frame->pc || cached->kind != frame->kind)
				break;
			/* JIT code can be replaced without a change of the mappings. */
			if (cached->jit_version &&
			    cached->jit_version != find_jit_dso(session, process, frame))
				break;
		}
	}
	cache->root = callchain->termination;
	cache->generation = process->generation;
	cache->frames.count = shared_count;
}

uint32_t stack_intern_user_frames(struct session *session, struct thread *thread,
				  const struct callchain *callchain)
{
	struct stack_cache *cache = &thread->stack_cache;

	trim_stack_cache(session, thread, callchain);

	uint32_t stack = cache->frames.count ? vec_get_last(&cache->frames)->node : cache->root;
	for (size_t index = callchain->frame_count - cache->frames.count; index--;) {
		struct cached_frame cached = append_user_frame(session, thread->process, stack,
							       &callchain->frames[index]);

		vec_push(&cache->frames, cached);
		stack = cached.node;
	}
	return stack;
}

uint32_t stack_append_kernel_frames(struct session *session, uint32_t stack,
				    const uint64_t *addresses, size_t address_count)
{
	for (size_t index = address_count; index--;) {
		struct location location = { .offset = addresses[index], .kind = LOCATION_INVALID };
		struct dso *dso = nullptr;

		if (!index || arch_is_kernel_code_address(session->arch, addresses[index])) {
			dso = stack_find_kernel_dso(session, addresses[index]);
			location.kind = index ? LOCATION_RETURN : LOCATION_EXACT;
		}
		stack = stack_append_frame(session, stack, dso, location);
	}
	return stack;
}

uint32_t stack_append_leaf_frames(struct session *session, uint32_t stack, uint32_t source_stack,
				  size_t frame_count)
{
	struct profile *profile = session->profile;

	for (size_t index = 0; index < frame_count; index++) {
		session->location_buffer[index] = profile->nodes.items[source_stack].location;
		source_stack = profile->nodes.items[source_stack].parent;
	}
	for (size_t index = frame_count; index--;)
		stack = profile_intern_node(profile, stack, session->location_buffer[index]);
	return stack;
}

uint32_t stack_intern_guest_address(struct session *session, uint64_t address)
{
	return stack_append_frame(session, STACK_TERMINATION_UNVERIFIED, nullptr,
				  (struct location){ .offset = address, .kind = LOCATION_EXACT });
}
