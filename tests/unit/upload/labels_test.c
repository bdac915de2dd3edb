/* Tests the validation and the defaults of upload labels. */
#include "upload/labels.h"

#include "support/test.h"

static struct error *create_labels(const char *first, const char *second, string_vec *ret)
{
	AUTO_VEC(string_ref_vec) user_labels = {};

	vec_push(&user_labels, first);
	vec_push(&user_labels, second);
	return upload_labels_create(&user_labels, ret);
}

TEST(default_is_added_only_for_missing_label)
{
	AUTO_STRING_VEC string_vec labels = {};

	assert_ok(create_labels("host=example", "service=a b", &labels));
	assert_int_equal(labels.count, 3);
	assert_string_equal(upload_labels_find_value(&labels, "host="), "example");
	assert_string_equal(upload_labels_find_value(&labels, SERVICE_LABEL_PREFIX), "sonde");
}

TEST(malformed_or_duplicate_label_is_rejected)
{
	string_vec labels = {};

	assert_error(create_labels("a=1", "b=x,y", &labels), "'b=x,y': expected NAME=VALUE");
	assert_error(create_labels("a=1", "a=2", &labels), "'a=2': duplicate");
	assert_int_equal(labels.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(default_is_added_only_for_missing_label),
		cmocka_unit_test(malformed_or_duplicate_label_is_rejected),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
