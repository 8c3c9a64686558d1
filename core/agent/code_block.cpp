#include "core/agent/code_block.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <optional>
#include <system_error>
#include <vector>

namespace tensorloupe::agent {
namespace {

Range whole_pages(Range range) {
  const std::uint64_t page = getpagesize();
  const std::uint64_t before = range.begin.value % page;
  return {{range.begin.value - before},
          static_cast<std::int64_t>((before + range.size + page - 1) / page * page)};
}

void protect(Range pages, int rights) {
  if (mprotect(pointer_to(pages.begin), pages.size, rights) != 0)
    throw cannot_patch(std::generic_category().message(errno));
}

// In each free range, the place that is nearest to the module. Those below it come first, since a program's
// heap grows above it. A GPU's libraries and reservations may leave none there.
std::vector<std::uint64_t> free_places(Range module, std::uint64_t size) {
  std::vector<std::uint64_t> places;
  std::ifstream maps("/proc/self/maps");
  std::uint64_t free = 0;
  for (std::string line; std::getline(maps, line);) {
    std::size_t dash = 0;
    const std::uint64_t begin = std::stoull(line, &dash, 16);
    if (begin - free >= size && free < module.begin.value) places.insert(places.begin(), begin - size);
    if (begin - free >= size && free > module.begin.value) places.push_back(free);
    free = std::stoull(line.substr(dash + 1), nullptr, 16);
  }
  return places;
}

std::optional<Range> map_near(Range module, std::int64_t size) {
  constexpr std::uint64_t kReach = std::uint64_t{1} << 31;
  size = whole_pages({{}, size}).size;
  const auto is_near = [&](Range range) {
    return std::max(range.end(), module.end()).value - std::min(range.begin, module.begin).value < kReach;
  };
  const auto map_at = [&](std::uint64_t place) -> std::optional<Range> {
    void* const found =
        mmap(pointer_to({place}), size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (found == MAP_FAILED) return std::nullopt;
    if (const Range range{{reinterpret_cast<std::uintptr_t>(found)}, size}; is_near(range)) return range;
    munmap(found, size);
    return std::nullopt;
  };
  if (std::optional<Range> anywhere = map_at(0)) return anywhere;
  for (const std::uint64_t place : free_places(module, size)) {
    if (std::optional<Range> found = is_near({{place}, size}) ? map_at(place) : std::nullopt) return found;
  }
  return std::nullopt;
}

// A module with a GPU's kernels in it may be as large as a jump's reach.
Range map_near(Range module, Range patched, std::int64_t size) {
  for (const Range near : {module, patched}) {
    if (const std::optional<Range> found = map_near(near, size)) return *found;
  }
  throw cannot_patch("there is no room near it");
}

void make_runnable(Range pages) {
  __builtin___clear_cache(pointer_to<char>(pages.begin), pointer_to<char>(pages.end()));
  protect(pages, PROT_READ | PROT_EXEC);
}

}  // namespace

Error cannot_patch(const std::string& why) {
  return {ErrorKind::Unsupported, "the agent cannot patch its code: " + why, "hunt with --debugger gdb"};
}

WritableCode::WritableCode(Range range) : pages_(whole_pages(range)) {
  protect(pages_, PROT_READ | PROT_WRITE | PROT_EXEC);
}

WritableCode::~WritableCode() {
  attempt([&] { make_runnable(pages_); });
}

CodeBlock::CodeBlock(Range module, Range patched, std::int64_t size)
    : range_(map_near(module, patched, size)) {}
CodeBlock::~CodeBlock() { munmap(pointer_to(range_.begin), range_.size); }
void CodeBlock::seal() { make_runnable(range_); }

void CodeBlock::add(std::string_view bytes) {
  if (used_ + std::ssize(bytes) > range_.size) throw cannot_patch("its start is too long");
  std::memcpy(pointer_to(next()), bytes.data(), bytes.size());
  used_ += std::ssize(bytes);
}

}  // namespace tensorloupe::agent
