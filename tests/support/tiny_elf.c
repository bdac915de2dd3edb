/* Writes the headers, .eh_frame_hdr, .eh_frame and code of a minimal ELF file. */
#include "support/tiny_elf.h"

#include <dwarf.h>
#include <elf.h>
#include <sys/mman.h>

#include "base/file.h"
#include "support/test.h"

constexpr size_t EH_FRAME_HDR_OFFSET = 0x100;
constexpr size_t EH_FRAME_OFFSET = 0x200;

struct elf_writer {
	const struct arch *arch;
	uint8_t file[TINY_FILE_SIZE];
	size_t offset;
};

void tiny_elf_store_number(uint8_t *destination, size_t size, uint64_t value, bool is_big_endian)
{
	for (size_t i = 0; i < size; i++)
		destination[is_big_endian ? size - 1 - i : i] = value >> 8 * i;
}

static void write_number(struct elf_writer *writer, size_t size, uint64_t value)
{
	tiny_elf_store_number(writer->file + writer->offset, size, value,
			      writer->arch->is_big_endian);
	writer->offset += size;
}

static void write_blob(struct elf_writer *writer, struct blob blob)
{
	for (size_t i = 0; i < blob.size; i++)
		write_number(writer, 1, blob.bytes[i]);
}

static void write_segment(struct elf_writer *writer, uint32_t type, uint64_t start, uint64_t size)
{
	const uint64_t words[] = { start, start, start, size, size };
	bool is_64_bit = writer->arch->word_size == 8;

	write_number(writer, 4, type);
	write_number(writer, is_64_bit ? 4 : 0, PF_R | PF_X);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		write_number(writer, writer->arch->word_size, words[i]);
	write_number(writer, is_64_bit ? 0 : 4, PF_R | PF_X);
	write_number(writer, writer->arch->word_size, 1);
}

static void write_headers(struct elf_writer *writer)
{
	size_t word_size = writer->arch->word_size;
	size_t size = word_size == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);

	write_blob(writer, (struct blob)BLOB(ELFMAG));
	write_number(writer, 1, word_size == 8 ? ELFCLASS64 : ELFCLASS32);
	write_number(writer, 1, writer->arch->is_big_endian ? ELFDATA2MSB : ELFDATA2LSB);
	write_number(writer, 1, EV_CURRENT);
	writer->offset = EI_NIDENT;
	write_number(writer, 2, ET_DYN);
	write_number(writer, 2, writer->arch->elf_machine);
	write_number(writer, 4, EV_CURRENT);
	writer->offset += word_size; /* no entry point */
	write_number(writer, word_size, size);
	writer->offset += word_size + 4; /* no sections or flags */
	write_number(writer, 2, size);
	write_number(writer, 2, word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
	write_number(writer, 2, 2);
	writer->offset = size;
	write_segment(writer, PT_LOAD, 0, TINY_FILE_SIZE);
	write_segment(writer, PT_GNU_EH_FRAME, EH_FRAME_HDR_OFFSET,
		      EH_FRAME_OFFSET - EH_FRAME_HDR_OFFSET);
}

static void write_cie(struct elf_writer *writer)
{
	const struct arch *arch = writer->arch;

	write_number(writer, 4, 12);
	write_number(writer, 4, 0);
	write_blob(writer,
		   (struct blob)BLOB("\1\0\1\x7f")); /* version, augmentation, factors 1 and -1 */
	write_number(writer, 1,
		     arch->link_register == NO_REGISTER ? arch->register_count - 1
							: arch->link_register);
	write_number(writer, 3, DW_CFA_nop);
}

static void write_fde(struct elf_writer *writer, struct elf_writer *search_table, uint64_t start,
		      struct blob cfi)
{
	write_number(search_table, 4, start);
	write_number(search_table, 4, writer->offset);
	write_number(writer, 4, 4 + 2 * writer->arch->word_size + cfi.size);
	write_number(writer, 4, writer->offset - EH_FRAME_OFFSET);
	write_number(writer, writer->arch->word_size, start);
	write_number(writer, writer->arch->word_size, TINY_FUNCTION_SIZE);
	write_blob(writer, cfi);
}

int tiny_elf_create(const struct arch *arch, const struct tiny_function *functions, size_t count)
{
	struct elf_writer writer = { .arch = arch };
	struct elf_writer search_table = { .arch = arch };
	int fd = memfd_create("tiny", MFD_CLOEXEC);

	write_headers(&writer);
	writer.offset = EH_FRAME_OFFSET;
	write_cie(&writer);
	for (size_t i = 0; i < count; i++)
		if (functions[i].cfi.size)
			write_fde(&writer, &search_table, TINY_CODE_OFFSET + i * TINY_FUNCTION_SIZE,
				  functions[i].cfi);
	for (size_t i = 0; i < count; i++) {
		writer.offset = TINY_CODE_OFFSET + i * TINY_FUNCTION_SIZE;
		write_blob(&writer, functions[i].code);
	}

	writer.offset = EH_FRAME_HDR_OFFSET;
	write_blob(&writer,
		   (struct blob)BLOB("\1\3\3\3")); /* the version, and DW_EH_PE_udata4 for all */
	write_number(&writer, 4, EH_FRAME_OFFSET);
	write_number(&writer, 4, search_table.offset / 8);
	write_blob(&writer, (struct blob){ (const char *)search_table.file, search_table.offset });
	assert_ok(file_write_all(fd, writer.file, sizeof(writer.file)));
	return fd;
}
