#include "core/target/loaded_code.h"

#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace tensorloupe {
namespace {

constexpr auto kImports = std::to_array<std::uint64_t>(
    {R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT});

Elf_Scn* find_section(Elf* elf, std::string_view wanted, GElf_Shdr& header) {
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return nullptr;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    const char* const name =
        gelf_getshdr(section, &header) != nullptr ? elf_strptr(elf, names, header.sh_name) : nullptr;
    if (name != nullptr && name == wanted) return section;
  }
  return nullptr;
}

// Its first eight bytes, as a number that sorts as they do.
std::uint64_t start_of(std::string_view name, std::uint8_t padding = 0) {
  std::uint64_t start = 0;
  for (std::size_t i = 0; i < sizeof start; ++i)
    start = start << 8 | (i < name.size() ? static_cast<std::uint8_t>(name[i]) : padding);
  return start;
}

}  // namespace

LoadedCode::LoadedCode(std::string path, Memory& memory, FindText find_text)
    : path_(std::move(path)),
      memory_(memory),
      find_text_(std::move(find_text)),
      file_(Descriptor::for_reading(path_)),
      elf_(nullptr, elf_end) {
  elf_version(EV_CURRENT);
  elf_.reset(elf_begin(file_.number(), ELF_C_READ, nullptr));
  GElf_Ehdr header;
  if (!elf_ || gelf_getehdr(elf_.get(), &header) == nullptr) {
    throw Error(ErrorKind::BadFile, "its file cannot be read here",
                "point the debugger's sysroot at a local copy of the target's files");
  }
  if (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64)
    throw Error(ErrorKind::Unsupported, "it is not code for x86-64 or aarch64",
                "use tensor-break on its functions");
  cpu_ = static_cast<Cpu>(header.e_machine);
  list_symbols();
}

void LoadedCode::list_symbols() {
  for (const char* table : {".dynsym", ".symtab"}) {
    GElf_Shdr header;
    Elf_Scn* const found = find_section(elf_.get(), table, header);
    Elf_Data* const data = found != nullptr ? elf_getdata(found, nullptr) : nullptr;
    GElf_Sym symbol;
    for (int i = 0; data != nullptr && gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      const int type = GELF_ST_TYPE(symbol.st_info);
      if (symbol.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_OBJECT)) continue;
      if (const char* const name = elf_strptr(elf_.get(), header.sh_link, symbol.st_name)) {
        entries_[start_of({name, strnlen(name, sizeof(std::uint64_t))})].push_back(
            {name, symbol.st_value, static_cast<std::int64_t>(symbol.st_size)});
      }
    }
  }
}

std::vector<LoadedCode::Symbol> LoadedCode::symbols_starting(std::string_view prefix) const {
  const std::string wanted(prefix);
  std::vector<Symbol> found;
  for (const auto& [start, entries] : std::ranges::subrange(
           entries_.lower_bound(start_of(prefix)), entries_.upper_bound(start_of(prefix, UINT8_MAX)))) {
    for (const Entry& entry : entries) {
      if (std::strncmp(entry.name, wanted.c_str(), wanted.size()) == 0 &&
          std::strchr(entry.name, '.') == nullptr)
        found.push_back({entry.name, entry.offset, entry.size});
    }
  }
  // An exported symbol is in both tables.
  const auto key = [](const Symbol& symbol) { return std::pair(symbol.offset, symbol.name); };
  std::ranges::sort(found, {}, key);
  found.erase(std::ranges::unique(found, {}, key).begin(), found.end());
  return found;
}

std::optional<LoadedCode::Symbol> LoadedCode::symbol(std::string_view name) const {
  const std::vector<Symbol> found = symbols_starting(name);
  const auto exact = std::ranges::find(found, name, &Symbol::name);
  return exact == found.end() ? std::nullopt : std::optional(*exact);
}

std::vector<Address> LoadedCode::import_slots(const std::vector<std::string_view>& names) const {
  const std::string_view symbols = section(".dynsym");
  const std::string_view texts = section(".dynstr");
  std::vector<Address> slots(names.size());
  for (const char* const table : {".rela.plt", ".rela.dyn"}) {
    if (std::ranges::none_of(slots, &Address::is_null)) break;
    for (std::string_view rest = section(table); rest.size() >= sizeof(Elf64_Rela);
         rest.remove_prefix(sizeof(Elf64_Rela))) {
      Elf64_Rela relocation;
      Elf64_Sym symbol;
      std::memcpy(&relocation, rest.data(), sizeof relocation);
      const std::uint64_t type = ELF64_R_TYPE(relocation.r_info);
      const std::uint64_t offset = ELF64_R_SYM(relocation.r_info) * sizeof symbol;
      if (std::ranges::count(kImports, type) == 0 || offset + sizeof symbol > symbols.size()) continue;
      std::memcpy(&symbol, &symbols[offset], sizeof symbol);
      if (symbol.st_shndx != SHN_UNDEF || symbol.st_name >= texts.size()) continue;
      const auto found = std::ranges::find(
          names, texts.substr(symbol.st_name, texts.find('\0', symbol.st_name) - symbol.st_name));
      if (found != names.end()) slots[found - names.begin()] = {relocation.r_offset + bias()};
    }
  }
  return slots;
}

std::string_view LoadedCode::section(std::string_view name) const {
  GElf_Shdr header;
  Elf_Scn* const found = find_section(elf_.get(), name, header);
  const Elf_Data* const data = found != nullptr ? elf_rawdata(found, nullptr) : nullptr;
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const char*>(data->d_buf), data->d_size};
}

Range LoadedCode::text() const {
  GElf_Shdr header{};
  find_section(elf_.get(), ".text", header);
  return {Address{header.sh_addr + bias()}, static_cast<std::int64_t>(header.sh_size)};
}

std::uint64_t LoadedCode::bias() const {
  if (bias_) return *bias_;
  GElf_Shdr header;
  const std::optional<Address> text =
      find_section(elf_.get(), ".text", header) != nullptr ? find_text_(header.sh_addr) : std::nullopt;
  if (!text) throw Error(ErrorKind::Unreadable, "the debugger does not say where it is loaded", "");

  constexpr std::int64_t kSamples = 4;
  const auto size = static_cast<std::int64_t>(header.sh_size);
  for (std::int64_t sample = 0; sample < kSamples; ++sample) {
    const std::int64_t offset = size / kSamples / kWord * kWord * sample;
    std::string in_file(std::min<std::int64_t>(size - offset, 64), '\0');
    std::string in_process = in_file;
    file_.read_at(static_cast<std::int64_t>(header.sh_offset) + offset,
                  std::as_writable_bytes(std::span(in_file)));
    memory_.read_exactly(*text + offset, std::as_writable_bytes(std::span(in_process)));
    // From inside the process, a debugger's breakpoints show.
    const std::string_view breakpoint = breakpoint_of(cpu_);
    for (std::size_t at = 0; at < in_file.size(); at += breakpoint.size()) {
      const std::string_view loaded = std::string_view(in_process).substr(at, breakpoint.size());
      if (loaded != breakpoint && in_file.compare(at, loaded.size(), loaded) != 0)
        throw Error(ErrorKind::BadFile, "its file is not the one that was loaded", "start the program again");
    }
  }
  return bias_.emplace(text->value - header.sh_addr);
}

}  // namespace tensorloupe
