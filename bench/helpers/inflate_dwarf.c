/*
 * usage: inflate_dwarf FILE...
 * Decompresses the sections that hold lines and inlined calls, and keeps them in memory. This is a
 * lower bound on the work of any tool that reads them.
 */
#include <err.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <libdeflate.h>
#include <stdlib.h>

constexpr char SECTION_PATTERN[] =
	".debug_@(info|abbrev|str|str_offsets|addr|ranges|rnglists|line|line_str)";

static void inflate_file(const char *path, struct libdeflate_decompressor *decompressor)
{
	Elf *elf = elf_begin(open(path, O_RDONLY), ELF_C_READ_MMAP, nullptr);
	size_t section_names_index, header_size = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Shdr header;
	GElf_Chdr compression;

	if (elf_getshdrstrndx(elf, &section_names_index))
		errx(1, "%s is not an ELF file", path);
	for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &compression) ||
		    fnmatch(SECTION_PATTERN, elf_strptr(elf, section_names_index, header.sh_name),
			    FNM_EXTMATCH))
			continue;

		Elf_Data *raw = elf_rawdata(section, nullptr);
		char *compressed = (char *)raw->d_buf + header_size;

		raw->d_buf = malloc(compression.ch_size);
		if (libdeflate_zlib_decompress(decompressor, compressed, raw->d_size - header_size,
					       raw->d_buf, compression.ch_size, nullptr))
			errx(1, "cannot decompress a section of %s", path);
	}
	elf_end(elf);
}

int main(int argc, char **argv)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();

	elf_version(EV_CURRENT);
	for (int index = 1; index < argc; index++)
		inflate_file(argv[index], decompressor);
	return 0;
}
