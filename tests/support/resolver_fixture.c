/* Implements the fixture for tests of the resolver. */
#include "support/resolver_fixture.h"

#include "base/file.h"
#include "image/jit_code.h"

int resolver_fixture_set_up(void **state)
{
	struct resolver_fixture *fixture = xcalloc(1, sizeof(*fixture));

	fixture->directory = temp_directory_create();
	*state = fixture;
	return 0;
}

static void close_image(struct resolver_fixture *fixture)
{
	resolver_destroy(fixture->resolver);
	image_destroy(fixture->image);
}

int resolver_fixture_tear_down(void **state)
{
	struct resolver_fixture *fixture = *state;

	close_image(fixture);
	temp_directory_remove(fixture->directory);
	free(fixture);
	return 0;
}

void resolver_fixture_append_to_file(const struct resolver_fixture *fixture, const char *file_name,
				     const char *text)
{
	AUTO_FREE char *path = xasprintf("%s/%s", fixture->directory, file_name);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	assert_ok(file_write_all(fd, text, strlen(text)));
}

void resolver_fixture_open_image(struct resolver_fixture *fixture, enum image_kind kind,
				 const char *file_name, enum resolve_detail detail)
{
	AUTO_FREE char *path = xasprintf("%s/%s", fixture->directory, file_name);

	close_image(fixture);
	fixture->image = image_create(kind, path);
	fixture->image->jit.owner_uid = geteuid();
	fixture->resolver = resolver_create(detail);
	if (kind == IMAGE_ELF)
		image_verify_and_attach_fd(fixture->image, file_open_regular(HOST_ROOT_FD, path));
	else if (kind == IMAGE_KERNEL)
		fixture->image->fd = file_open_regular(HOST_ROOT_FD, path);
}

struct symbol_info resolver_fixture_look_up(const struct resolver_fixture *fixture, uint64_t offset)
{
	struct symbol_info symbol;

	if (fixture->image->jit.code) {
		/* Use the newest code version, as a sample with the current time does. */
		unsigned code_version =
			jit_code_add_sample(fixture->image->jit.code, offset, UINT64_MAX);

		fixture->image->jit.code_version = code_version == NO_ID ? 0 : code_version;
	}
	resolver_lookup(fixture->resolver, fixture->image, offset, &symbol);
	fixture->image->jit.code_version = 0;
	assert_true(symbol.frame_count >= 1);
	if (symbol.size)
		assert_true(offset - symbol.start < symbol.size);
	else
		assert_int_equal(symbol.start, offset);
	return symbol;
}
