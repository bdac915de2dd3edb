/* Converts the attr of a perf event to the description that a profile stores. */
#pragma once

#include "perf/attr.h"
#include "profile/profile.h"

static inline struct profile_event profile_event_from_attr(const struct event_attr *attr,
							   const char *name)
{
	bool is_clock = event_attr_is_clock(attr->type, attr->config);
	struct profile_event event = {
		.name = name,
		.period = attr->period,
		.flags = is_clock ? PROFILE_EVENT_FLAG_TIME : 0,
	};

	if (event_attr_has_flag(attr, ATTR_FREQ))
		event.period = is_clock && attr->period ? NS_PER_S / attr->period : 0;
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		event.flags |= PROFILE_EVENT_FLAG_STACKS;
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		event.flags |= PROFILE_EVENT_FLAG_STACKS | PROFILE_EVENT_FLAG_UNWOUND;
	if (event_attr_has_flag(attr, ATTR_EXCLUDE_KERNEL))
		event.flags |= PROFILE_EVENT_FLAG_USER_ONLY;
	return event;
}
