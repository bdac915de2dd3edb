/* Decompresses DWARF sections in parallel, and shares dwz files between images. */
#include "symbolize/dwarf_file.h"

#include <assert.h>
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <libdeflate.h>

#include "base/file.h"
#include "base/string.h"
#include "base/string_table.h"
#include "base/thread_pool.h"
#include "image/debug_file.h"

/* A section that claims a higher compression ratio than deflate can reach is corrupt. */
constexpr uint64_t MAX_DEFLATE_RATIO = 1032;

static bool is_needed_for_inlines(const char *name)
{
	static const char *const needed_suffixes[] = { "info", "abbrev", "str",	     "str_offsets",
						       "addr", "ranges", "rnglists", "line_str" };

	for (size_t i = 0; i < ARRAY_SIZE(needed_suffixes); i++)
		if (strcmp(name, needed_suffixes[i]) == 0)
			return true;
	return false;
}

static bool is_needed_for_lines(const char *name)
{
	return is_needed_for_inlines(name) || strcmp(name, "line") == 0;
}

struct decompression_job {
	Elf_Scn *section;
	const char *compressed;
	size_t compressed_size, size;
	void *bytes; /* the decompressed data, or nullptr after a failure */
};

typedef VEC(struct decompression_job) decompression_job_vec;

static void add_decompression_job(decompression_job_vec *jobs, Elf *elf, Elf_Scn *section)
{
	size_t header_size = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Chdr header;

	if (!gelf_getchdr(section, &header) || header.ch_type != ELFCOMPRESS_ZLIB)
		return;

	const Elf_Data *raw_data = elf_rawdata(section, nullptr);

	if (raw_data && elf_getdata(section, nullptr) &&
	    header.ch_size / MAX_DEFLATE_RATIO <= raw_data->d_size)
		vec_push(jobs, (struct decompression_job){
				       .section = section,
				       .compressed = (const char *)raw_data->d_buf + header_size,
				       .compressed_size = raw_data->d_size - header_size,
				       .size = header.ch_size,
			       });
}

static void run_decompression_job(void *jobs, size_t index)
{
	struct decompression_job *job = &((decompression_job_vec *)jobs)->items[index];
	struct libdeflate_decompressor *decompressor =
		check_allocation(libdeflate_alloc_decompressor());

	job->bytes = memory_advise_huge_pages(malloc(job->size), job->size);
	if (job->bytes &&
	    libdeflate_zlib_decompress(decompressor, job->compressed, job->compressed_size,
				       job->bytes, job->size, nullptr))
		free(MOVE_POINTER(job->bytes));
	libdeflate_free_decompressor(decompressor);
}

/*
 * Makes the section appear uncompressed to libdw. libelf has no API for this, so its Elf_Data
 * objects are modified in place. That was checked with elfutils 0.188.
 */
static void replace_section_data(struct dwarf_file *file, const struct decompression_job *job)
{
	/* Depending on its version, libdw reads either the raw or the translated data. */
	Elf_Data *raw_data = elf_rawdata(job->section, nullptr);
	Elf_Data *translated_data = elf_getdata(job->section, nullptr);
	GElf_Shdr header;
	size_t file_size;
	const char *file_bytes = elf_rawfile(file->elf, &file_size);

	if ((uintptr_t)job->compressed - (uintptr_t)file_bytes < file_size)
		memory_release_file_pages(job->compressed, job->compressed_size);
	vec_push(&file->decompressed_sections, job->bytes);
	raw_data->d_buf = translated_data->d_buf = job->bytes;
	raw_data->d_size = translated_data->d_size = job->size;
	raw_data->d_type = translated_data->d_type = ELF_T_BYTE;
	gelf_getshdr(job->section, &header);
	header.sh_flags &= ~SHF_COMPRESSED;
	gelf_update_shdr(job->section, &header);
}

/*
 * Decompression dominates the load time of a distribution's debug file, and libdeflate is faster
 * than the zlib that libelf uses.
 */
static void decompress_sections(struct dwarf_file *file, dwarf_section_filter_fn *is_needed)
{
	AUTO_VEC(decompression_job_vec) jobs = {};

	elf_foreach_section(section, file->elf) {
		const char *name = elf_get_section_name(file->elf, section, &(GElf_Shdr){});

		if (string_starts_with(name, ".debug_") && is_needed(name + strlen(".debug_")))
			add_decompression_job(&jobs, file->elf, section);
	}
	parallel_for(jobs.count, run_decompression_job, &jobs);
	vec_foreach(job, &jobs)
		if (job->bytes)
			replace_section_data(file, job);
}

/* Opens a file without its supplementary file. Takes ownership of `elf_fd`, which may be -1. */
static struct dwarf_file *open_single_file(struct dwarf_alt_cache *alt_cache, int elf_fd)
{
	dwarf_section_filter_fn *is_needed =
		alt_cache->needs_lines ? is_needed_for_lines : is_needed_for_inlines;
	struct dwarf_file *file = xmalloc(sizeof(*file));

	*file = (struct dwarf_file){ .fd = elf_fd,
				     .elf = elf_open(elf_fd),
				     .alt_cache = alt_cache };
	decompress_sections(file, is_needed);
	file->dwarf = file->elf ? elf_open_dwarf(file->elf, is_needed) : nullptr;
	if (file->dwarf)
		return file;
	dwarf_file_close(file);
	return nullptr;
}

/* Returns a new reference to the supplementary file that `link` names, or nullptr. */
static struct dwarf_file *get_alt_file(struct dwarf_alt_cache *alt_cache, const struct image *image,
				       const struct debugaltlink *link)
{
	uint64_t key = hash_from_bytes(&link->id, sizeof(link->id));

	pthread_mutex_lock(&alt_cache->lock);

	struct dwarf_file *file = map_get_pointer(&alt_cache->files, key);

	if (!file)
		file = open_single_file(alt_cache,
					debug_file_open_alt(image, link->path, &link->id));
	if (file) {
		file->refcount++;
		file->alt_cache_key = key;
		map_put_pointer(&alt_cache->files, key, file);
	}
	pthread_mutex_unlock(&alt_cache->lock);
	return file;
}

static void put_alt_file(struct dwarf_file *file)
{
	struct dwarf_alt_cache *alt_cache = file->alt_cache;

	pthread_mutex_lock(&alt_cache->lock);
	assert(file->refcount > 0);
	file->refcount--;
	if (!file->refcount) {
		map_remove(&alt_cache->files, file->alt_cache_key);
		dwarf_file_close(file);
	}
	pthread_mutex_unlock(&alt_cache->lock);
}

enum open_task { OPEN_TASK_MAIN_FILE, OPEN_TASK_ALT_FILE };

/* A file and its supplementary file, which are opened in parallel. */
struct open_job {
	struct dwarf_alt_cache *alt_cache;
	const struct image *image;
	int elf_fd;
	struct debugaltlink link;
	struct dwarf_file *main_file, *alt_file;
};

static void run_open_task(void *context, size_t task)
{
	struct open_job *job = context;

	if (task == OPEN_TASK_ALT_FILE)
		job->alt_file = get_alt_file(job->alt_cache, job->image, &job->link);
	else
		job->main_file =
			open_single_file(job->alt_cache, fcntl(job->elf_fd, F_DUPFD_CLOEXEC, 0));
}

struct dwarf_file *dwarf_file_open(struct dwarf_alt_cache *alt_cache, const struct image *image,
				   int elf_fd)
{
	AUTO_ELF Elf *elf = elf_open(elf_fd);
	struct open_job job = {
		.alt_cache = alt_cache,
		.image = image,
		.elf_fd = elf_fd,
		.link = elf_read_debugaltlink(elf),
	};
	bool needs_alt_file = job.link.id.size != 0;

	parallel_for(needs_alt_file ? 2 : 1, run_open_task, &job);
	if (job.main_file && job.alt_file) {
		/*
		 * By default, libdw (checked with elfutils 0.188) would accept any file at the
		 * link's path without verifying it, and would search only the host's root.
		 */
		dwarf_setalt(job.main_file->dwarf, job.alt_file->dwarf);
		job.main_file->alt_file = job.alt_file;
	} else if (job.alt_file) {
		put_alt_file(job.alt_file);
	} else if (needs_alt_file) {
		dwarf_file_close(MOVE_POINTER(job.main_file));
	}
	return job.main_file;
}

static char *resolve_path(const char *directory, const char *path)
{
	return path[0] == '/' ? xstrdup(path) : xasprintf("%s/%s", directory, path);
}

static bool is_special_file(const char *directory, const char *name)
{
	AUTO_FREE char *path = resolve_path(directory, name);
	struct stat status;

	return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/*
 * Returns whether `unit` names a .dwo file, and no path that libdw tries is a FIFO or a device. The
 * paths were checked with elfutils 0.188; later versions also try the .dwp package.
 */
static bool may_open_split_unit(const struct dwarf_file *file, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute)
					 ?: dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));

	if (!name)
		return false;

	AUTO_FREE char *fd_path = xasprintf("/proc/self/fd/%d", file->fd);
	AUTO_FREE char *file_path = realpath(fd_path, nullptr) ?: xstrdup("");
	AUTO_FREE char *package_path = xasprintf("%s.dwp", file_path);
	AUTO_FREE char *file_directory =
		xstrndup(file_path, path_get_basename(file_path) - file_path);
	AUTO_FREE char *compilation_directory =
		resolve_path(file_directory,
			     dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute)) ?: "");

	return !is_special_file(file_directory, name) &&
	       !is_special_file(compilation_directory, name) &&
	       !is_special_file(file_directory, package_path);
}

struct split_unit_query {
	Dwarf_CU *skeleton;
	Dwarf_Die split_die;
	bool is_found;
};

static void *query_split_unit(void *argument)
{
	struct split_unit_query *query = argument;
	uint8_t unit_type;

	query->is_found = dwarf_cu_info(query->skeleton, nullptr, &unit_type, nullptr,
					&query->split_die, nullptr, nullptr, nullptr) == 0 &&
			  unit_type == DW_UT_skeleton && query->split_die.addr;
	return nullptr;
}

Dwarf_Die dwarf_file_find_split_unit(const struct dwarf_file *file, Dwarf_Die *unit)
{
	/* The file can become a FIFO after the check, and libdw opens it without O_NONBLOCK. */
	constexpr unsigned OPEN_TIMEOUT_S = 2;
	struct split_unit_query query = { .skeleton = unit->cu };
	bool is_found =
		may_open_split_unit(file, unit) &&
		thread_run_with_timeout("sonde-dwo", query_split_unit, &query, OPEN_TIMEOUT_S) &&
		query.is_found;

	return is_found ? query.split_die : *unit;
}

void dwarf_file_close(struct dwarf_file *file)
{
	if (!file)
		return;
	dwarf_end(file->dwarf);
	if (file->alt_file)
		put_alt_file(file->alt_file);
	elf_end(file->elf);
	vec_foreach(bytes, &file->decompressed_sections)
		free(*bytes);
	vec_free(&file->decompressed_sections);
	close_and_reset_fd(&file->fd);
	free(file);
}
