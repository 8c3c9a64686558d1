#pragma once

#include <map>
#include <variant>

#include "core/base/descriptor.h"
#include "core/host/debugger.h"

namespace tensorloupe {

// What an ELF core file really holds. GDB gives zeros for memory that it leaves out, and the initial value
// of a variable that is cut from it.
class CoreFile {
 public:
  // Null if the debugger names no file, or one that is no ELF core. Throws if the debugger's core is gone,
  // or another has taken its place.
  static std::shared_ptr<CoreFile> of(const Program& program);

  // Bytes that lie together in one place, from some address up to `end`.
  struct Source {
    Address end;
    const Descriptor* file = nullptr;  // Null for a program or a library, which only the debugger can find.
    std::int64_t offset = 0;
    std::string mapped_path;  // Set unless `file` is the core itself.

    // Read-only and from no file. That is how gcore shows memory that the program may not read, as zeros.
    bool may_be_protected = false;
  };

  // A mapped file stands in for what is left out, unless it was written after the core.
  std::variant<Source, Fault> source_at(Address address, const std::function<Section(Address)>& section_at);

 private:
  struct Segment {
    Address end;
    std::uint64_t offset;
    std::uint64_t stored;  // As the header has it, even if the file is cut short.
    bool is_accessible;
    bool is_only_read;
  };
  struct Mapping {
    Address end;
    std::uint64_t offset;
    std::string path;
  };
  struct File {
    Descriptor descriptor;
    std::uint64_t size = 0;
    std::int64_t written_ns = 0;
  };

  static File regular_file(const std::string& path);
  bool read_headers();
  void read_note(std::uint32_t type, std::vector<std::byte> contents);
  void read_mappings(Memory& notes, Range note);
  bool is_the_one(const Program& program);

  Machine machine_;
  File core_;
  std::map<Address, Segment> segments_;
  std::map<Address, Mapping> mappings_;
  std::map<std::string, File> mapped_files_;
  std::vector<std::int64_t> threads_;
  std::optional<Address> random_bytes_;
};

// The memory of `program`, as far as `core` has it. With `direct_read`, that is read without the debugger.
std::shared_ptr<Memory> core_memory(const Program& program, std::shared_ptr<CoreFile> core, bool direct_read);

// True if the core holds the first pages of its modules, and none has the program's build ID. With another
// build's types, every number would be wrong, and LLDB does not check.
bool is_core_of_another(const std::string& core, const std::string& program);

}  // namespace tensorloupe
