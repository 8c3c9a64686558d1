#include <algorithm>
#include <mutex>

#include "core/base/cancellation.h"
#include "core/target/core_file.h"
#include "core/target/program_memory.h"
#include "core/target/zeros.h"

namespace tensorloupe {
namespace {

class CoreMemory final : public Memory {
 public:
  CoreMemory(const Program& program, std::shared_ptr<CoreFile> core, bool direct_read)
      : Memory(program.memory->machine()),
        program_(program),
        core_(std::move(core)),
        direct_read_(direct_read) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    while (!destination.empty()) {
      const auto found = source_at(address);
      if (const auto* fault = std::get_if<Fault>(&found)) return *fault;
      const auto& source = std::get<CoreFile::Source>(found);
      const auto part =
          destination.first(std::min<std::uint64_t>(destination.size(), source.end.value - address.value));
      if (auto fault = read_from(source, address, part)) return fault;
      address = address + std::ssize(part);
      destination = destination.subspan(part.size());
    }
    return std::nullopt;
  }

  std::shared_ptr<Memory> open(Range range, OpenRequest& opening) override {
    bool is_all_ours = direct_read_;
    for (Address at = range.begin; at < range.end();) {
      poll_cancellation();
      const auto found = source_at(at);
      if (const auto* fault = std::get_if<Fault>(&found)) {
        opening.found_gap(fault->error());
        return shared_from_this();
      }
      const auto& source = std::get<CoreFile::Source>(found);
      is_all_ours = is_all_ours && source.file != nullptr;
      if (!source.mapped_path.empty())
        opening.doubt.note =
            "the core file leaves these bytes out, so they come from " + source.mapped_path + " as it is now";
      at = source.end;
    }
    if (const auto fault = probe_ends(range)) opening.found_gap(fault->error());
    if (!is_all_ours) return shared_from_this();
    auto alone = std::make_shared<CoreMemory>(program_, core_, true);
    alone->needs_debugger_ = false;
    opening.doubt = allocator_doubt(*alone, range).value_or(opening.doubt);
    return alone;
  }

  bool concurrent() const override { return !needs_debugger_; }

 private:
  std::variant<CoreFile::Source, Fault> source_at(Address address) {
    const std::scoped_lock lock(mutex_);
    return core_->source_at(
        address, [this](Address at) { return needs_debugger_ ? program_.section_at(at) : Section::None; });
  }

  std::optional<Fault> read_from(const CoreFile::Source& source, Address address,
                                 std::span<std::byte> part) const {
    if (source.file == nullptr || (!direct_read_ && source.mapped_path.empty())) {
      if (auto fault = program_.memory->read(address, part)) return fault;
    } else if (const std::int64_t copied = source.file->read_at(source.offset, part);
               copied < std::ssize(part)) {
      return Fault{address + std::max<std::int64_t>(copied, 0), Fault::Reason::CutFromCore};
    }
    if (!source.may_be_protected) return std::nullopt;
    return first_zero_page(address, part, [&](Address page) { return is_blank(source, address, page); });
  }

  // One element that is 0 proves nothing.
  static bool is_blank(const CoreFile::Source& source, Address address, Address within) {
    std::vector<std::byte> page(kPageBytes);
    const Address start{within.value / kPageBytes * kPageBytes};
    source.file->read_at(source.offset + static_cast<std::int64_t>(start.value - address.value), page);
    return is_all_zeros(page);
  }

  Program program_;
  std::shared_ptr<CoreFile> core_;
  bool direct_read_;
  bool needs_debugger_ = true;
  std::mutex mutex_;
};

}  // namespace

std::shared_ptr<Memory> core_memory(const Program& program, std::shared_ptr<CoreFile> core,
                                    bool direct_read) {
  return std::make_shared<CoreMemory>(program, std::move(core), direct_read);
}

}  // namespace tensorloupe
