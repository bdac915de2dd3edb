/* Determines the user and kernel frames of each sample, and adds its row to the profile. */
#include "session/process_sample.h"

#include "perf/abi.h"
#include "session/intern_stack.h"
#include "session/skid.h"

static const char *get_thread_name(const struct thread *thread)
{
	if (thread->comm)
		return thread->comm;
	return thread->tid ? "" : "swapper";
}

uint32_t session_intern_thread(struct session *session, struct thread *thread)
{
	if (unlikely(thread->profile_thread_id == NO_ID))
		thread->profile_thread_id = profile_intern_thread(
			session->profile, (struct profile_thread){
						  .comm = get_thread_name(thread),
						  .pid = thread->process->pid,
						  .tid = thread->tid,
					  });
	return thread->profile_thread_id;
}

static struct unwind_context make_unwind_context(const struct session *session,
						 const struct process *process,
						 const struct arch *arch)
{
	return (struct unwind_context){
		.arch = arch,
		.address_space = &process->address_space,
		.rule_cache = session->rule_cache,
	};
}

/* Returns the termination of a sample that has neither a stack copy nor user frames. */
static enum stack_termination classify_missing_user_stack(const struct sample *sample)
{
	if (sample->valid_fields & SAMPLE_COOKIE)
		return STACK_TERMINATION_DEFERRED_MISSING;
	if (sample->valid_fields & SAMPLE_CALLCHAIN_FULL)
		return STACK_TERMINATION_DEPTH_LIMIT;
	if (sample->cpu_mode == CPU_MODE_USER && (sample->valid_fields & SAMPLE_CALLCHAIN))
		return STACK_TERMINATION_NO_USER_STACK;
	if (sample->kernel_frame_count && (sample->valid_fields & SAMPLE_NO_USER_MODE))
		return STACK_TERMINATION_ROOT;
	return STACK_TERMINATION_UNVERIFIED;
}

/* Returns the address that must be the leaf of the user frames of `sample`, or 0 if none must. */
static uint64_t get_precise_user_address(const struct sample *sample)
{
	bool may_have_skid = sample->valid_fields & SAMPLE_MAY_HAVE_SKID;

	return may_have_skid && sample->cpu_mode == CPU_MODE_USER ? sample->ip : 0;
}

static struct callchain get_user_frames(struct session *session, struct process *process,
					const struct sample *sample,
					const struct unwind_result *result)
{
	struct unwind_context context =
		make_unwind_context(session, process, sample_get_user_arch(sample, session->arch));
	struct callchain callchain = { .frames = session->frame_buffer };

	if (result && result->generation == process->generation) {
		callchain = result->callchain;
	} else if (sample_can_unwind_stack(sample, session->arch)) {
		unwind_stack(&context, sample, &callchain);
	} else if (sample->user_frame_count) {
		unwind_fp_callchain(&context, sample->callchain + sample->kernel_frame_count,
				    sample->user_frame_count,
				    sample->valid_fields & SAMPLE_REGISTERS ? &sample->registers
									    : nullptr,
				    &callchain);
		if (sample->valid_fields & SAMPLE_CALLCHAIN_FULL)
			callchain.termination = STACK_TERMINATION_DEPTH_LIMIT;
	} else {
		callchain.termination = classify_missing_user_stack(sample);
	}

	if (get_precise_user_address(sample)) {
		if (sample_can_unwind_stack(sample, session->arch))
			skid_retry_unwinding(session, process, &context, sample, &callchain);
		skid_correct_user_frames(session, process, sample->ip, &callchain);
	}

	/* Without any user frames, the sampled address is the only one. */
	if (!callchain.frame_count && sample->cpu_mode == CPU_MODE_USER) {
		enum stack_termination termination = callchain.termination;

		callchain.frames = session->frame_buffer;
		unwind_fp_callchain(&context, &sample->ip, 1, nullptr, &callchain);
		callchain.termination = termination;
	}
	return callchain;
}

/*
 * An exec replaces the address space first and the user registers last. Between the two, the
 * registers belong to the old program, so the sample has no user stack.
 */
static void discard_frames_during_exec(struct process *process, const struct sample *sample,
				       struct callchain *callchain)
{
	bool is_leaf_mapped = callchain->frame_count && callchain->frames[0].mapping;

	process->is_in_exec = sample->cpu_mode == CPU_MODE_KERNEL && !is_leaf_mapped;
	if (!process->is_in_exec || !callchain->frame_count)
		return;
	callchain->frame_count = 0;
	callchain->termination =
		sample->kernel_frame_count ? STACK_TERMINATION_ROOT : STACK_TERMINATION_UNVERIFIED;
}

/* Interns `callchain`, which is reduced to its unmapped leaf if the mappings may be stale. */
static uint32_t intern_user_stack(struct session *session, struct thread *thread,
				  struct callchain *callchain)
{
	const struct session_hooks *hooks = &session->options.hooks;

	if (unlikely(thread->process->is_stale) && callchain->frame_count) {
		if (hooks->request_mappings)
			hooks->request_mappings(hooks->context, thread->process->pid);
		callchain->frames[0].mapping = nullptr;
		callchain->frame_count = 1;
		callchain->termination = STACK_TERMINATION_MAPPINGS_LOST;
	}
	return stack_intern_user_frames(session, thread, callchain);
}

/* A kernel-mode sample without a callchain has one kernel frame, its sampled address. */
static size_t count_kernel_frames(const struct sample *sample)
{
	if (sample->kernel_frame_count)
		return sample->kernel_frame_count;
	return sample->cpu_mode == CPU_MODE_KERNEL ? 1 : 0;
}

uint32_t session_intern_stack(struct session *session, struct thread *thread,
			      const struct sample *sample, const struct unwind_result *result,
			      struct unwind_summary *ret_summary)
{
	if (unlikely(sample->cpu_mode == CPU_MODE_GUEST)) {
		*ret_summary = (struct unwind_summary){};
		return stack_intern_guest_address(session, sample->ip);
	}

	struct callchain callchain = get_user_frames(session, thread->process, sample, result);
	if (unlikely(thread->process->is_in_exec))
		discard_frames_during_exec(thread->process, sample, &callchain);

	uint32_t user_stack = intern_user_stack(session, thread, &callchain);
	const uint64_t *kernel_addresses =
		sample->kernel_frame_count ? sample->callchain : &sample->ip;

	*ret_summary = callchain_summarize(&callchain);
	return stack_append_kernel_frames(session, user_stack, kernel_addresses,
					  count_kernel_frames(sample));
}

/* Returns whether `sample` is from an inherited event, and `thread` now has an event of its own. */
static bool is_duplicate_sample(const struct session *session, struct thread *thread,
				const struct sample *sample)
{
	const u64_vec *max_ids = &session->options.max_event_id_by_attach_pass;

	if (likely(!max_ids->count) || !(sample->valid_fields & SAMPLE_EVENT_ID) ||
	    sample->event_id > *vec_get_last(max_ids))
		return false;

	size_t attach_pass = sorted_keys_find_upper_bound(max_ids->items, max_ids->count,
							  sizeof(uint64_t), sample->event_id);
	thread->attach_pass = MAX(thread->attach_pass, attach_pass);
	return attach_pass < thread->attach_pass;
}

static void add_deferred_sample(struct thread *thread, const struct sample *sample,
				uint64_t sample_index, const struct sample_row *row)
{
	/* A new cookie means a new kernel entry, so the previous callchain will never arrive. */
	if (thread->deferred_cookie != sample->cookie)
		thread->deferred_samples.count = 0;
	thread->deferred_cookie = sample->cookie;
	vec_push(&thread->deferred_samples,
		 (struct deferred_sample){
			 .sample_index = sample_index,
			 .row = *row,
			 .kernel_frame_count = count_kernel_frames(sample),
			 .precise_address = get_precise_user_address(sample),
		 });
}

struct unwind_summary session_process_sample(struct session *session,
					     const struct session_event *event,
					     const struct unwind_result *result)
{
	const struct sample *sample = &event->sample;
	struct thread *thread =
		task_table_find_or_create_thread(&session->tasks, event->pid, event->tid);
	struct unwind_summary summary;

	if (is_duplicate_sample(session, thread, sample))
		return (struct unwind_summary){};
	if (sample->valid_fields & SAMPLE_MAY_HAVE_SKID)
		sample = skid_correct_kernel_frames(session, sample);
	thread->last_stack = session_intern_stack(session, thread, sample, result, &summary);

	struct sample_row row = {
		.timestamp_ns = event->timestamp_ns,
		.weight = sample->period,
		.stack = thread->last_stack,
		.thread = session_intern_thread(session, thread),
		.cpu = sample->cpu,
		.event = sample->event_index,
	};
	uint64_t sample_index = profile_add_sample(session->profile, &row);
	if (sample->valid_fields & SAMPLE_COOKIE)
		add_deferred_sample(thread, sample, sample_index, &row);
	return summary;
}

/* The leaf is `precise_address`, unless that is 0. */
static uint32_t intern_deferred_callchain(struct session *session, struct thread *thread,
					  const struct deferred_callchain_event *deferred,
					  uint64_t precise_address)
{
	struct unwind_context context =
		make_unwind_context(session, thread->process, session->arch);
	struct callchain callchain = { .frames = session->frame_buffer };

	unwind_fp_callchain(&context, deferred->callchain, deferred->frame_count, nullptr,
			    &callchain);
	if (deferred->frame_count == DEFERRED_MAX_STACK)
		callchain.termination = STACK_TERMINATION_DEPTH_LIMIT;
	if (precise_address)
		skid_correct_user_frames(session, thread->process, precise_address, &callchain);
	return intern_user_stack(session, thread, &callchain);
}

static void complete_deferred_samples(struct session *session, struct thread *thread,
				      const struct deferred_callchain_event *deferred)
{
	vec_foreach(sample, &thread->deferred_samples) {
		if (!deferred->frame_count && !sample->kernel_frame_count)
			continue;

		uint32_t user_stack = intern_deferred_callchain(session, thread, deferred,
								sample->precise_address);
		uint32_t stack = stack_append_leaf_frames(session, user_stack, sample->row.stack,
							  sample->kernel_frame_count);
		profile_update_sample_stack(session->profile, sample->sample_index, &sample->row,
					    stack);
	}
	thread->deferred_samples.count = 0;
}

void session_process_deferred_callchain(struct session *session, const struct session_event *event)
{
	const struct deferred_callchain_event *deferred = &event->deferred;
	struct thread *thread =
		task_table_find_or_create_thread(&session->tasks, event->pid, event->tid);

	if (session->options.separate_deferred_callchains) {
		struct sample_row row = { .timestamp_ns = event->timestamp_ns, .cpu = NO_ID };

		row.stack = intern_deferred_callchain(session, thread, deferred, 0);
		row.thread = session_intern_thread(session, thread);
		profile_add_sample(session->profile, &row);
	} else if (thread->deferred_cookie != deferred->cookie) {
		session->profile->stats[RECORDING_STAT_ORPHAN_CALLCHAINS]++;
	} else if (thread->deferred_samples.count) {
		/* Each perf event gets a copy of the callchain; only the first finds samples. */
		complete_deferred_samples(session, thread, deferred);
	}
}
