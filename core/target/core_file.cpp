#include "core/target/core_file.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <utility>

#include "core/target/auxv.h"
#include "core/target/zeros.h"

namespace tensorloupe {
namespace {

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
    const auto& [end, offset, stored, is_accessible, is_only_read] = segment->second;
    const std::uint64_t into = address.value - segment->first.value;
    const std::uint64_t present = std::min(stored, core_.size - std::min(offset, core_.size));
    if (!is_accessible) return Fault{address, Fault::Reason::Protected};
    if (into < present) {
      return Source{after(present - into), &core_.descriptor, static_cast<std::int64_t>(offset + into), "",
                    mapping == nullptr && is_only_read};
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
