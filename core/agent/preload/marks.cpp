#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <span>

#include "core/agent/preload/preload.h"

namespace tensorloupe::agent {
namespace {

// None, if they are not all in the file.
template <class T>
std::span<const T> items_at(std::span<const char> file, std::uint64_t offset, std::uint64_t bytes) {
  if (offset > file.size() || bytes > file.size() - offset) return {};
  return {reinterpret_cast<const T*>(file.data() + offset), bytes / sizeof(T)};
}

// Marks have at least so many letters, which spare most comparisons.
std::uint32_t start_of(const char* name) {
  std::uint32_t start = 0;
  std::memcpy(&start, name, sizeof start);
  return start;
}

bool defines_mark(std::span<const Elf64_Sym> symbols, std::span<const char> names) {
  struct Mark {
    std::uint32_t start;
    std::uint32_t size;
    const char* text;
  };
  std::array<Mark, 128> marks;
  std::size_t count = 0;
  for (const char* text = channel().marks.data(); *text != '\0' && count < marks.size();
       text += std::strlen(text) + 1)
    marks[count++] = {start_of(text), static_cast<std::uint32_t>(std::strlen(text)), text};
  for (const Elf64_Sym& symbol : symbols) {
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name + sizeof(std::uint32_t) > names.size()) continue;
    const char* const name = &names[symbol.st_name];
    for (const Mark& mark : std::span(marks).first(count)) {
      if (start_of(name) == mark.start && mark.size <= names.size() - symbol.st_name &&
          std::memcmp(name, mark.text, mark.size) == 0)
        return true;
    }
  }
  return false;
}

bool file_has_mark(std::span<const char> file) {
  const std::span headers = items_at<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr));
  if (headers.empty()) return true;
  const std::span sections =
      items_at<Elf64_Shdr>(file, headers[0].e_shoff, headers[0].e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& table : sections) {
    if ((table.sh_type != SHT_DYNSYM && table.sh_type != SHT_SYMTAB) || table.sh_link >= sections.size())
      continue;
    const Elf64_Shdr& names = sections[table.sh_link];
    if (defines_mark(items_at<Elf64_Sym>(file, table.sh_offset, table.sh_size),
                     items_at<char>(file, names.sh_offset, names.sh_size)))
      return true;
  }
  return false;
}

}  // namespace

bool has_mark(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return true;
  const auto size = static_cast<std::size_t>(lseek(file, 0, SEEK_END));
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (start == MAP_FAILED) return true;
  const bool has = file_has_mark({static_cast<const char*>(start), size});
  munmap(start, size);
  return has;
}

}  // namespace tensorloupe::agent
