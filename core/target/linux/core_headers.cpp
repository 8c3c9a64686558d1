#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/target/auxv.h"
#include "core/target/core_file.h"

namespace tensorloupe {

bool CoreFile::read_headers() {
  constexpr std::uint64_t kMaxNoteBytes = 32 << 20;
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(
      elf_begin(core_.descriptor.number(), ELF_C_READ, nullptr), elf_end);
  GElf_Ehdr header;
  std::size_t count = 0;
  if (!elf || gelf_getehdr(elf.get(), &header) == nullptr || header.e_type != ET_CORE ||
      gelf_getclass(elf.get()) != (machine_.pointer_size == 8 ? ELFCLASS64 : ELFCLASS32) ||
      elf_getphdrnum(elf.get(), &count) != 0)
    return false;
  for (int i = 0; std::cmp_less(i, count); ++i) {
    GElf_Phdr segment;
    if (gelf_getphdr(elf.get(), i, &segment) == nullptr) return false;
    if (segment.p_type == PT_NOTE && threads_.empty() && segment.p_offset < core_.size) {
      // The notes may be cut short, and those that came before still hold.
      const std::uint64_t size = std::min({segment.p_filesz, core_.size - segment.p_offset, kMaxNoteBytes});
      Elf_Data* const notes =
          elf_getdata_rawchunk(elf.get(), static_cast<std::int64_t>(segment.p_offset), size, ELF_T_NHDR);
      GElf_Nhdr note;
      std::size_t name = 0;
      std::size_t contents = 0;
      for (std::size_t at = 0;
           notes != nullptr && (at = gelf_getnote(notes, at, &note, &name, &contents)) != 0;) {
        const auto* const bytes = static_cast<const std::byte*>(notes->d_buf);
        if (note.n_namesz == sizeof "CORE" && std::memcmp(bytes + name, "CORE", sizeof "CORE") == 0)
          attempt([&] { read_note(note.n_type, {bytes + contents, bytes + contents + note.n_descsz}); });
      }
    }
    if (segment.p_type != PT_LOAD || segment.p_memsz == 0) continue;
    segments_[{segment.p_vaddr}] = {{segment.p_vaddr + segment.p_memsz},
                                    segment.p_offset,
                                    std::min(segment.p_filesz, segment.p_memsz),
                                    segment.p_flags != 0,
                                    (segment.p_flags & (PF_W | PF_X)) == 0};
  }
  return true;
}

// libelf finds the notes, and does not decode them.
void CoreFile::read_note(std::uint32_t type, std::vector<std::byte> contents) {
  if (type == NT_AUXV) {
    random_bytes_ = random_bytes_address(std::move(contents), machine_);
    return;
  }
  const Range range{BufferMemory::kStart, std::ssize(contents)};
  BufferMemory note(machine_, std::move(contents));
  if (type == NT_PRSTATUS)
    threads_.push_back(note.read_signed(range.begin + 16 + (2 * machine_.pointer_size), 4));
  if (type == NT_FILE) read_mappings(note, range);
}

// A count, a page size, the start, end and first page of each mapping, and then their paths.
void CoreFile::read_mappings(Memory& notes, Range note) {
  constexpr std::int64_t kLongestPath = 4096;
  const std::int64_t word = machine_.pointer_size;
  const auto number = [&](std::int64_t position) {
    return notes.read_unsigned(note.begin + (position * word), word);
  };
  const auto count = static_cast<std::int64_t>(std::min<std::uint64_t>(number(0), note.size));
  Address name = note.begin + ((2 + (3 * count)) * word);
  for (std::int64_t i = 0; i < count && name < note.end(); ++i) {
    const std::string path = notes.read_text(name, kLongestPath);
    mappings_[{number(2 + (3 * i))}] = {{number(3 + (3 * i))}, number(4 + (3 * i)) * number(1), path};
    name = name + (std::ssize(path) + 1);
  }
}

}  // namespace tensorloupe
