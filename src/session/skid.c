/* Relates a precise address to the frames of the interrupt, by function bounds and call sites. */
#include "session/skid.h"

#include "session/intern_stack.h"
#include "symbolize/resolver.h"
#include "unwind/cfi.h"

/* The number of nested calls that a thread is assumed to make at most during the skid. */
constexpr size_t MAX_SKID_CALL_DEPTH = 3;
/* The distance from a call to the interrupt that follows its return is assumed to be below this. */
constexpr uint64_t MAX_SKID_BYTES = 128;
/* An indirect call fits any callee, so it is evidence only this close to the interrupt. */
constexpr uint64_t MAX_INDIRECT_SKID_BYTES = 32;

/* It is created for the first sample with skid, because it loads the symbol tables again. */
struct skid_corrector {
	struct resolver *resolver;
	/* The result of skid_correct_kernel_frames(), and its callchain. */
	struct sample sample;
	u64_vec addresses;
	/* For skid_retry_unwinding(): its input, and the frames of the first attempt. */
	struct sample interrupt_sample;
	uint64_t registers[64];
	VEC(struct frame) saved_frames;
};

/* An address, and the function that contains it. */
struct code_position {
	struct dso *dso;
	uint64_t offset;
	/* The size is 0 if the function is unknown. */
	uint64_t function_start, function_size;
};

/* The change that turns the stack of the interrupt into the callers of the precise address. */
struct stack_correction {
	/* The number of innermost frames to remove. */
	size_t removed_count;
	/*
	 * If no frame is removed, the interrupted function is the caller, and this is the distance
	 * from the address of the interrupt to the return address.
	 */
	int64_t return_distance;
	/* Nothing relates the precise address to the remaining frames. */
	bool is_unverified;
};

static struct skid_corrector *get_corrector(struct session *session)
{
	if (!session->skid_corrector) {
		session->skid_corrector = xcalloc(1, sizeof(*session->skid_corrector));
		session->skid_corrector->resolver = resolver_create(RESOLVE_SYMBOLS);
	}
	return session->skid_corrector;
}

void skid_corrector_destroy(struct skid_corrector *corrector)
{
	if (!corrector)
		return;
	resolver_destroy(corrector->resolver);
	vec_free(&corrector->addresses);
	vec_free(&corrector->saved_frames);
	free(corrector);
}

/* Locates `frame`, which belongs to `process`, or to the kernel if that is nullptr. */
static struct code_position locate_frame(struct session *session, struct process *process,
					 const struct frame *frame)
{
	struct code_position position = { .offset = frame_get_lookup_address(frame) };
	struct symbol_info symbol;

	if (!process) {
		position.dso = stack_find_kernel_dso(session, position.offset);
	} else if (frame->mapping) {
		position.dso = stack_find_user_dso(session, process, frame);
		position.offset = mapping_get_image_offset(frame->mapping, position.offset);
	} else {
		return position;
	}
	resolver_lookup(get_corrector(session)->resolver, dso_get_image(position.dso),
			position.offset, &symbol);
	position.function_start = symbol.start;
	position.function_size = symbol.size;
	return position;
}

static bool is_same_function(const struct code_position *first, const struct code_position *second)
{
	return first->function_size && first->dso == second->dso &&
	       first->function_start == second->function_start;
}

/*
 * Searches the function of `caller` for a call of the function of `callee`, or for a call with an
 * unknown target if `callee` is nullptr. The search starts at `caller` and covers `range` bytes,
 * backwards if that is negative. Stores the distance to the return address in `*ret_distance`.
 */
static bool find_call(const struct code_position *caller, const struct code_position *callee,
		      int64_t range, int64_t *ret_distance)
{
	const struct cfi *cfi = caller->dso->cfi;
	int64_t step = dso_get_image(caller->dso)->arch->instruction_alignment;

	if (callee && (callee->dso != caller->dso || !callee->function_size))
		return false;
	for (int64_t length = 0; length <= llabs(range); length += MAX(step, 1)) {
		int64_t distance = range < 0 ? -length : length;
		uint64_t offset = caller->offset + distance;
		int64_t displacement;

		if (offset - 1 - caller->function_start >= caller->function_size)
			break;
		if (cfi_get_preceding_call(cfi, offset, &displacement) &&
		    (callee ? displacement && offset + displacement == callee->function_start
			    : !displacement)) {
			*ret_distance = distance;
			return true;
		}
	}
	return false;
}

/* `frames` is the stack of the interrupt. It has at least one frame. */
static struct stack_correction compute_correction(struct session *session, struct process *process,
						  const struct frame *precise_frame,
						  const struct frame *frames, size_t frame_count)
{
	struct code_position precise = locate_frame(session, process, precise_frame);
	struct code_position interrupt = locate_frame(session, process, &frames[0]);
	struct stack_correction returned = {};

	if (is_same_function(&precise, &interrupt))
		return (struct stack_correction){ .removed_count = 1 };

	bool has_code =
		interrupt.function_size && (interrupt.dso->cfi || dso_load_cfi(interrupt.dso));
	if (has_code &&
	    find_call(&interrupt, &precise, -(int64_t)MAX_SKID_BYTES, &returned.return_distance))
		return returned;

	/* The sampled function has made a call since, so it is one of the callers. */
	for (size_t index = 1; index < MIN(frame_count, MAX_SKID_CALL_DEPTH + 1); index++) {
		struct code_position caller = locate_frame(session, process, &frames[index]);

		if (is_same_function(&precise, &caller))
			return (struct stack_correction){ .removed_count = index + 1 };
	}

	/* In a loop, the call can also follow the address of the interrupt. */
	if (has_code &&
	    (find_call(&interrupt, &precise, MAX_SKID_BYTES, &returned.return_distance) ||
	     find_call(&interrupt, nullptr, -(int64_t)MAX_INDIRECT_SKID_BYTES,
		       &returned.return_distance)))
		return returned;
	/* A function that is interrupted far from its entry was active before the skid began. */
	if (!has_code && precise.function_size && interrupt.function_size &&
	    interrupt.offset - interrupt.function_start > MAX_SKID_BYTES)
		return returned;
	/* The remaining causes, a tail call and a return followed by a call, keep the callers. */
	return (struct stack_correction){ .removed_count = 1, .is_unverified = true };
}

/* Returns the number of innermost kernel frames of `sample` that are not callers of its address. */
static size_t count_removed_kernel_frames(struct session *session, const struct sample *sample)
{
	struct frame precise_frame = { .pc = sample->ip, .kind = LOCATION_EXACT };
	struct frame frames[MAX_SKID_CALL_DEPTH + 1] = {};
	size_t frame_count = MIN(sample->kernel_frame_count, ARRAY_SIZE(frames));

	for (size_t index = 0; index < frame_count; index++)
		frames[index] = (struct frame){ .pc = sample->callchain[index],
						.kind = index ? LOCATION_RETURN : LOCATION_EXACT };
	return compute_correction(session, nullptr, &precise_frame, frames, frame_count)
		.removed_count;
}

const struct sample *skid_correct_kernel_frames(struct session *session,
						const struct sample *sample)
{
	bool is_in_kernel = sample->cpu_mode == CPU_MODE_KERNEL;

	if (!sample->kernel_frame_count || (is_in_kernel && sample->callchain[0] == sample->ip))
		return sample;

	struct skid_corrector *corrector = get_corrector(session);
	/* If the sample is in user mode, the thread has entered the kernel during the skid. */
	size_t removed_count = is_in_kernel ? count_removed_kernel_frames(session, sample)
					    : sample->kernel_frame_count;
	size_t kept_count = sample->kernel_frame_count - removed_count + sample->user_frame_count;

	corrector->addresses.count = 0;
	vec_reserve(&corrector->addresses, kept_count + 1);
	if (is_in_kernel)
		vec_push(&corrector->addresses, sample->ip);
	vec_append(&corrector->addresses, sample->callchain + removed_count, kept_count);
	corrector->sample = *sample;
	corrector->sample.callchain = corrector->addresses.items;
	corrector->sample.kernel_frame_count =
		corrector->addresses.count - sample->user_frame_count;
	return &corrector->sample;
}

void skid_correct_user_frames(struct session *session, struct process *process,
			      uint64_t precise_address, struct callchain *callchain)
{
	if (!callchain->frame_count || callchain->frames[0].pc == precise_address)
		return;

	struct frame leaf = {
		.pc = precise_address,
		.mapping = address_space_find(&process->address_space, precise_address),
		.kind = LOCATION_EXACT,
		.sp = callchain->frames[0].sp,
	};
	struct stack_correction correction = compute_correction(
		session, process, &leaf, callchain->frames, callchain->frame_count);
	size_t caller_count =
		MIN(callchain->frame_count - correction.removed_count, MAX_FRAME_COUNT - 1);
	struct frame *frames = session->frame_buffer;

	memmove(frames + 1, callchain->frames + correction.removed_count,
		caller_count * sizeof(*frames));
	frames[0] = leaf;
	if (!correction.removed_count) {
		frames[1].pc += correction.return_distance;
		frames[1].kind = LOCATION_RETURN;
	}
	callchain->frames = frames;
	callchain->frame_count = caller_count + 1;
	if (correction.is_unverified && callchain->termination == STACK_TERMINATION_ROOT)
		callchain->termination = STACK_TERMINATION_UNVERIFIED;
}

/* The stack pointer of a callee yields a stack in which the sampled function calls itself. */
static bool is_leaf_repeated(struct session *session, struct process *process,
			     const struct callchain *callchain)
{
	if (callchain->frame_count < 2)
		return false;

	struct code_position leaf = locate_frame(session, process, &callchain->frames[0]);
	struct code_position caller = locate_frame(session, process, &callchain->frames[1]);
	return is_same_function(&leaf, &caller);
}

/* Returns a copy of `sample` whose register `pc_register` has the value `pc`. */
static const struct sample *replace_pc(struct skid_corrector *corrector,
				       const struct sample *sample, unsigned pc_register,
				       uint64_t pc)
{
	uint64_t mask = sample->registers.mask;

	memcpy(corrector->registers, sample->registers.values,
	       __builtin_popcountll(mask) * sizeof(uint64_t));
	corrector->registers[__builtin_popcountll(mask & (BIT(pc_register) - 1))] = pc;
	corrector->interrupt_sample = *sample;
	corrector->interrupt_sample.registers.values = corrector->registers;
	return &corrector->interrupt_sample;
}

void skid_retry_unwinding(struct session *session, struct process *process,
			  const struct unwind_context *context, const struct sample *sample,
			  struct callchain *callchain)
{
	if (!callchain->frame_count || !sample->user_frame_count)
		return;

	uint64_t interrupt_address = sample->callchain[sample->kernel_frame_count];
	if (interrupt_address == callchain->frames[0].pc ||
	    (callchain->termination == STACK_TERMINATION_ROOT &&
	     !is_leaf_repeated(session, process, callchain)))
		return;

	struct skid_corrector *corrector = get_corrector(session);
	struct callchain interrupt_callchain = { .frames = session->frame_buffer };

	/* The second result overwrites the frame buffer, which may hold the first. */
	corrector->saved_frames.count = 0;
	vec_append(&corrector->saved_frames, callchain->frames, callchain->frame_count);
	callchain->frames = corrector->saved_frames.items;
	unwind_stack(
		context,
		replace_pc(corrector, sample, context->arch->perf_pc_register, interrupt_address),
		&interrupt_callchain);
	if (interrupt_callchain.termination == STACK_TERMINATION_ROOT)
		*callchain = interrupt_callchain;
}
