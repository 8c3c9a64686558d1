#include "core/host/core_file.h"

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "core/host/auxv.h"
#include "core/host/zeros.h"

namespace tensorloupe {
namespace {

constexpr Address kStart = BufferMemory::kStart;
constexpr std::uint64_t kMaxHeaderBytes = 32 << 20;

constexpr std::uint64_t kCoreType = 4;
constexpr std::uint64_t kCountIsElsewhere = 0xffff;
constexpr std::uint64_t kLoad = 1;
constexpr std::uint64_t kNote = 4;
constexpr std::uint64_t kExecutable = 1;
constexpr std::uint64_t kWritable = 2;
constexpr std::uint64_t kThreadNote = 1;
constexpr std::uint64_t kAuxvNote = 6;
constexpr std::uint64_t kFilesNote = 0x46494c45;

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

// As much of it as there is.
std::shared_ptr<BufferMemory> CoreFile::part(std::uint64_t offset, std::uint64_t size) const {
  offset = std::min(offset, core_.size);
  std::vector<std::byte> bytes(std::min({size, core_.size - offset, kMaxHeaderBytes}));
  bytes.resize(std::max<std::int64_t>(core_.descriptor.read_at(static_cast<std::int64_t>(offset), bytes), 0));
  return std::make_shared<BufferMemory>(machine_, std::move(bytes));
}

// The two ELF classes differ in the size of a word, and in where a segment has its flags.
bool CoreFile::read_headers() {
  const std::int64_t word = machine_.pointer_size;
  const auto header = part(0, 64);
  const auto field = [&](std::int64_t offset, std::int64_t size) {
    return header->read_unsigned(kStart + offset, size);
  };
  if (header->read_text(kStart, 4) != "\177ELF" || field(4, 1) != (word == 8 ? 2 : 1) ||
      field(16, 2) != kCoreType)
    return false;
  const auto entry_size = static_cast<std::int64_t>(field(30 + (3 * word), 2));
  std::uint64_t count = field(32 + (3 * word), 2);
  if (count == kCountIsElsewhere)
    count = part(field(24 + (2 * word), word), 64)->read_unsigned(kStart + 12 + (4 * word), 4);
  if (entry_size < 7 * word) return false;

  const auto table = part(field(24 + word, word), count * entry_size);
  for (Address entry = kStart; count-- > 0; entry = entry + entry_size) {
    const auto number = [&](std::int64_t position) {
      return table->read_unsigned(entry + (position * word), word);
    };
    const std::uint64_t type = table->read_unsigned(entry, 4);
    if (type == kNote && threads_.empty()) read_notes(number(1), number(4));
    if (type != kLoad || number(5) == 0) continue;
    segments_[{number(2)}] = {{number(2) + number(5)},
                              number(1),
                              std::min(number(4), number(5)),
                              table->read_unsigned(entry + (word == 8 ? 4 : 24), 4)};
  }
  return true;
}

// Each has the sizes of its name and its contents, its type, and then those two, padded to 4 bytes.
void CoreFile::read_notes(std::uint64_t offset, std::uint64_t size) try {
  const auto notes = part(offset, size);
  const auto number = [&](Address at) { return static_cast<std::int64_t>(notes->read_unsigned(at, 4)); };
  for (Address at = kStart; at.value - kStart.value < size;) {
    const Range note{at + 12 + ((number(at) + 3) / 4 * 4), number(at + 4)};
    const std::uint64_t type = notes->read_text(at + 12, 5) == "CORE" ? number(at + 8) : 0;
    if (type == kThreadNote) threads_.push_back(number(note.begin + 16 + (2 * machine_.pointer_size)));
    if (type == kFilesNote) read_mappings(*notes, note);
    if (type == kAuxvNote) {
      std::vector<std::byte> auxv(std::min<std::int64_t>(note.size, 1024));
      notes->read_exactly(note.begin, auxv);
      random_bytes_ = random_bytes_address(std::move(auxv), machine_);
    }
    at = note.begin + ((note.size + 3) / 4 * 4);
  }
} catch (const Error&) {
  return;  // The notes are cut short, and those that came before still hold.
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
  auto core = std::make_shared<CoreFile>();
  core->machine_ = program.memory->machine();
  core->core_ = regular_file(program.core_path);
  try {
    if (!core->core_.descriptor.is_open() || !core->read_headers()) return nullptr;
  } catch (const Error&) {
    return nullptr;
  }
  if (core->is_the_one(program)) return core;
  throw Error(ErrorKind::BadFile, program.core_path + " was replaced after the debugger loaded it",
              "load it again");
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
                    mapping == nullptr && (flags & (kWritable | kExecutable)) == 0};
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
