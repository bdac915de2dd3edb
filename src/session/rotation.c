/* Carries the state of live threads over to an empty profile, and evicts unused DSOs. */
#include "session/rotation.h"

#include "session/intern_stack.h"

/* The tables of the interval that has ended. */
struct previous_interval {
	struct profile *profile;
	struct dso **dso_by_image_id;
};

/* Interns `stack`, a stack of `previous` or NO_ID, in the new profile and returns its new id. */
static uint32_t copy_stack(struct session *session, const struct previous_interval *previous,
			   uint32_t stack)
{
	const struct stack_node *nodes = previous->profile->nodes.items;
	AUTO_VEC(u32_vec) location_ids = {};

	if (stack == NO_ID)
		return NO_ID;
	for (; !stack_is_root(stack); stack = nodes[stack].parent)
		vec_push(&location_ids, nodes[stack].location);
	for (size_t index = location_ids.count; index--;) {
		struct location location =
			previous->profile->locations.items[location_ids.items[index]];

		stack = stack_append_frame(session, stack,
					   previous->dso_by_image_id[location.image], location);
	}
	return stack;
}

static void rotate_thread(struct session *session, const struct previous_interval *previous,
			  struct thread *thread)
{
	thread->profile_thread_id = NO_ID;
	thread->stack_cache.frames.count = 0;
	/* These samples are in a file that can no longer be updated. */
	thread->deferred_samples.count = 0;
	if (!thread->off_cpu || thread->exit_timestamp_ns) {
		thread->last_stack = NO_ID;
		if (thread->off_cpu)
			thread->off_cpu->wait.stack = NO_ID;
		return;
	}
	/* A wait may span many intervals, and each of them needs its stack. */
	thread->last_stack = copy_stack(session, previous, thread->last_stack);
	thread->off_cpu->wait.stack = copy_stack(session, previous, thread->off_cpu->wait.stack);
	for (size_t index = 0; index < WAIT_CLASS_COUNT; index++) {
		uint32_t *stack = &thread->off_cpu->polled.stack_by_class[index];

		*stack = copy_stack(session, previous, *stack);
	}
}

static void mark_process_dsos(struct session *session, const struct process *process)
{
	vec_foreach(mapping, &process->address_space.mappings) {
		struct dso *dso =
			mapping->dso
				?: dso_cache_find_or_create_jit(&session->dso_cache, process->pid);

		dso->is_referenced = true;
	}
	vec_foreach(code, &process->inherited_jit_code)
		code->jit->is_referenced = true;
	if (process->jit)
		process->jit->is_referenced = true;
}

image_vec session_rotate_profile(struct session *session)
{
	struct previous_interval previous = { .profile = profile_rotate(session->profile) };

	previous.dso_by_image_id = xcalloc(previous.profile->images.count, sizeof(struct dso *));
	vec_foreach(item, &session->dso_cache.dsos) {
		struct dso *dso = *item;

		if (dso->profile_image_id != NO_ID)
			previous.dso_by_image_id[dso->profile_image_id] = dso;
		dso->profile_image_id = NO_ID;
	}
	session->submitted_location_count = 0;
	vec_push(&session->new_images, nullptr); /* Image 0 is "[unknown]". */

	task_table_remove_exited(&session->tasks, session->profile->start_timestamp_ns);
	map_foreach(entry, &session->tasks.threads) {
		struct thread *thread = map_entry_get_pointer(entry);

		rotate_thread(session, &previous, thread);
		mark_process_dsos(session, thread->process);
	}
	session->kernel_dso->is_referenced = true;
	profile_destroy(previous.profile);
	free(previous.dso_by_image_id);
	return dso_cache_evict_unreferenced(&session->dso_cache);
}
