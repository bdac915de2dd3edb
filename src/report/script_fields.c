/* Parses the field list of `sonde script -F`. */
#include "report/script_fields.h"

#include <string.h>

#include "base/memory.h"

struct script_fields script_fields_get_default(void)
{
	return (struct script_fields){
		.enabled_mask = SCRIPT_FIELD_COMM | SCRIPT_FIELD_TID | SCRIPT_FIELD_CPU |
				SCRIPT_FIELD_TIME | SCRIPT_FIELD_PERIOD | SCRIPT_FIELD_EVENT |
				SCRIPT_FIELD_IP | SCRIPT_FIELD_SYM | SCRIPT_FIELD_SYMOFF |
				SCRIPT_FIELD_DSO | SCRIPT_FIELD_TRACE,
	};
}

/* Returns the bit of the field called `name`, or 0 if there is no such field. */
static uint32_t find_field(const char *name)
{
	char names[] = SCRIPT_FIELD_NAMES;
	char *state;
	uint32_t field = 1;

	for (const char *candidate = strtok_r(names, ", ", &state); candidate;
	     candidate = strtok_r(nullptr, ", ", &state)) {
		if (strcmp(candidate, name) == 0)
			return field;
		field <<= 1;
	}
	return 0;
}

struct error *script_fields_parse(struct script_fields *fields, const char *list)
{
	AUTO_FREE char *copy = xstrdup(list);
	char *state;
	bool is_relative = *list == '+' || *list == '-';

	if (!is_relative)
		*fields = (struct script_fields){};
	for (const char *token = strtok_r(copy, ", ", &state); token;
	     token = strtok_r(nullptr, ", ", &state)) {
		bool has_sign = *token == '+' || *token == '-';
		const char *name = has_sign ? token + 1 : token;
		uint32_t field = find_field(name);

		if (!field)
			return error_create(
				"unknown field '%s': expected one of " SCRIPT_FIELD_NAMES, name);
		if (has_sign != is_relative)
			return error_create("invalid field list '%s': expected + or - before every "
					    "field or before none",
					    list);
		if (*token == '-')
			fields->enabled_mask &= ~field;
		else
			fields->enabled_mask |= field;
		fields->explicit_mask |= field;
	}
	if (!fields->enabled_mask)
		return error_create("field list '%s' selects no field", list);
	return nullptr;
}
