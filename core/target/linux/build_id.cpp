#include <gelf.h>

#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "core/base/descriptor.h"
#include "core/target/core_file.h"

namespace tensorloupe {
namespace {

using Page = std::array<char, 4096>;

class ElfFile {
 public:
  explicit ElfFile(const std::string& path) : file_(Descriptor::for_reading(path)) {
    elf_version(EV_CURRENT);
    elf_.reset(elf_begin(file_.number(), ELF_C_READ, nullptr));
  }

  std::vector<GElf_Phdr> segments(std::uint32_t type) const {
    std::vector<GElf_Phdr> found;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf_.get(), i, &segment) != nullptr; ++i) {
      if (segment.p_type == type && segment.p_filesz != 0) found.push_back(segment);
    }
    return found;
  }

  // Empty unless it has one in its first page.
  std::string build_id() const {
    for (const GElf_Phdr& segment : segments(PT_NOTE)) {
      if (segment.p_offset > sizeof(Page) || segment.p_filesz > sizeof(Page) - segment.p_offset) continue;
      Elf_Data* const notes = elf_getdata_rawchunk(elf_.get(), static_cast<std::int64_t>(segment.p_offset),
                                                   segment.p_filesz, ELF_T_NHDR);
      GElf_Nhdr note;
      std::size_t name = 0;
      std::size_t contents = 0;
      for (std::size_t at = 0;
           notes != nullptr && (at = gelf_getnote(notes, at, &note, &name, &contents)) != 0;) {
        const auto* const bytes = static_cast<const char*>(notes->d_buf);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
            std::memcmp(bytes + name, "GNU", sizeof "GNU") == 0)
          return {bytes + contents, note.n_descsz};
      }
    }
    return "";
  }

  // Nothing if the file ends before it.
  std::optional<Page> page_at(std::uint64_t offset) const {
    Page page{};
    const bool is_whole = file_.read_at(static_cast<std::int64_t>(offset),
                                        std::as_writable_bytes(std::span(page))) == std::ssize(page);
    return is_whole ? std::optional(page) : std::nullopt;
  }

 private:
  Descriptor file_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
};

}  // namespace

bool is_core_of_another(const std::string& core, const std::string& program) {
  const std::string id = ElfFile(program).build_id();
  const ElfFile file(core);
  int modules = 0;
  for (const GElf_Phdr& segment : file.segments(PT_LOAD)) {
    const std::optional<Page> page = file.page_at(segment.p_offset);
    if (!page) return false;
    const std::string_view text(page->data(), page->size());
    if (!text.starts_with(ELFMAG)) continue;
    if (text.find(id) != std::string_view::npos) return false;
    ++modules;
  }
  // The kernel's own module is in every core.
  return modules > 1;
}

}  // namespace tensorloupe
