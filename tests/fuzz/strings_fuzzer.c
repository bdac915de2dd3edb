/* Fuzzes the parsers of option values, and the demangler. */
#include "analysis/time_spans.h"
#include "event/parse.h"
#include "fuzz/fuzz.h"
#include "report/script_fields.h"
#include "symbolize/demangle.h"
#include "symbolize/stl_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO_VEC(number_set) numbers = {};
	AUTO(event_specs_free) event_spec_vec events = {};
	struct script_fields fields = script_fields_get_default();

	profile_add_event(profile, (struct profile_event){ .name = "cpu-clock" });
	profile_add_sample(profile, &(struct sample_row){ .timestamp_ns = 1 });
	profile_add_sample(profile, &(struct sample_row){ .timestamp_ns = size * NS_PER_S + 1 });
	error_free(number_set_parse(&numbers, text));
	error_free(time_spans_parse(&numbers, text, profile));
	error_free(script_fields_parse(&fields, text));
	if (size % 16 == 0) /* rarely, because it reads sysfs */
		error_free(event_specs_parse(text, &events));
	free(demangle_symbol(text, DEMANGLE_SMART));
	free(simplify_stl_name(text));
	return 0;
}
