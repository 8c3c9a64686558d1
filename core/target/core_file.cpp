#include "core/target/core_file.h"

#include <algorithm>
#include <chrono>
#include <filesystem>

#include <gelf.h>
#include <cstring>
#include <utility>
#include "core/target/auxv.h"
#include "core/target/zeros.h"

namespace tensorloupe {
namespace {

constexpr std::uint64_t kMaxNoteBytes = 32 << 20;

// The entry that holds `address`, or null.
template <class Entry>
const std::pair<const Address, Entry>* around(const std::map<Address, Entry>& entries, Address address) {
  const auto after = entries.upper_bound(address);
  return after != entries.begin() && address < std::prev(after)->second.end ? &*std::prev(after) : nullptr;
}

}  // namespace

// Opening a device can have effects, and the path comes from the core.
CoreFile::File CoreFile::regular_file(const std::string& path) try {
  if (!std::filesystem::is_regular_file(path)) return {};
  const auto written = std::filesystem::last_write_time(path).time_since_epoch();
  return {Descriptor::for_reading(path), std::filesystem::file_size(path),
          std::chrono::duration_cast<std::chrono::nanoseconds>(written).count()};
} catch (const std::filesystem::filesystem_error&) {
  return {};
}

bool CoreFile::read_headers() {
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
                                    segment.p_flags};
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

bool CoreFile::is_the_one(const Program& program) {
  if (!threads_.empty() && program.thread_id != 0 && std::ranges::count(threads_, program.thread_id) == 0)
    return false;
  if (!random_bytes_) return true;
  const Address address = *random_bytes_;
  const auto found = source_at(address, [](Address) { return Section::None; });
  const auto* source = std::get_if<Source>(&found);
  std::array<std::byte, kRandomBytes> ours{};
  std::array<std::byte, kRandomBytes> theirs{};
  if (source == nullptr || source->file->read_at(source->offset, ours) != std::ssize(ours)) return true;
  return !program.memory->read(address, theirs) && ours == theirs;
}

std::shared_ptr<CoreFile> CoreFile::of(const Program& program) {
  if (program.core_path.empty()) return nullptr;
  const auto opened = [&](const std::string& path) {
    auto core = std::make_shared<CoreFile>();
    core->machine_ = program.memory->machine();
    core->core_ = regular_file(path);
    return core->core_.descriptor.is_open() && core->read_headers() ? core : nullptr;
  };
  std::error_code failure;
  if (std::filesystem::exists(program.core_path, failure)) {
    std::shared_ptr<CoreFile> core = opened(program.core_path);
    if (!core || core->is_the_one(program)) return core;
    throw Error(ErrorKind::BadFile, program.core_path + " was replaced after the debugger loaded it",
                "load it again");
  }
  // We run inside the debugger, which may still have it open.
  for (const auto& entry : std::filesystem::directory_iterator("/dev/fd", failure)) {
    std::shared_ptr<CoreFile> core = opened(entry.path());
    if (core && core->is_the_one(program)) return core;
  }
  throw Error(
      ErrorKind::BadFile,
      program.core_path +
          " was moved or deleted after the debugger loaded it, and only it tells which bytes are real",
      "put it back, or load it from its new place");
}

std::variant<CoreFile::Source, Fault> CoreFile::source_at(Address address,
                                                          const std::function<Section(Address)>& section_at) {
  const auto* segment = around(segments_, address);
  const auto* mapping = around(mappings_, address);
  const auto after = [&](std::uint64_t bytes) {
    return Address{address.value + std::min(bytes, UINT64_MAX - address.value)};
  };
  if (segment != nullptr) {
    const auto& [end, offset, stored, flags] = segment->second;
    const std::uint64_t into = address.value - segment->first.value;
    const std::uint64_t present = std::min(stored, core_.size - std::min(offset, core_.size));
    if (flags == 0) return Fault{address, Fault::Reason::Protected};
    if (into < present) {
      return Source{after(present - into), &core_.descriptor, static_cast<std::int64_t>(offset + into), "",
                    mapping == nullptr && (flags & (PF_W | PF_X)) == 0};
    }
    if (into < stored) return Fault{address, Fault::Reason::CutFromCore};
  }

  // A later segment may hold pages that the program has written.
  const auto next = segments_.upper_bound(address);
  const Address end =
      std::min(mapping != nullptr ? mapping->second.end : after(kPageBytes - (address.value % kPageBytes)),
               next != segments_.end() ? next->first : Address{UINT64_MAX});
  const Section section = section_at(address);
  if (section == Section::Constant) return Source{end};
  // The program's file has only the values that its variables began with.
  if (section == Section::Writable) return Fault{address, Fault::Reason::LeftOutOfCore};
  if (mapping == nullptr)
    return Fault{address, segment != nullptr ? Fault::Reason::LeftOutOfCore : Fault::Reason::Unmapped};

  const std::string& path = mapping->second.path;
  if (!mapped_files_.contains(path)) mapped_files_[path] = regular_file(path);
  const File& file = mapped_files_[path];
  const std::uint64_t offset = mapping->second.offset + (address.value - mapping->first.value);
  if (!file.descriptor.is_open() || file.written_ns > core_.written_ns || offset >= file.size)
    return Fault{address, Fault::Reason::LeftOutOfCore, path};
  return Source{std::min(end, after(file.size - offset)), &file.descriptor, static_cast<std::int64_t>(offset),
                path};
}

}  // namespace tensorloupe
