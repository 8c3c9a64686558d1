#include "core/target/device/program_calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "core/base/text.h"
#include "core/host/console.h"
#include "core/target/device/trampoline.h"
#include "core/target/program_memory.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kCodeBytes = 4096;
constexpr std::int64_t kPlacedBytes = 2 << 20;

// It spares most commands a call for `reserve`, which takes LLDB 10 ms.
constexpr std::int64_t kSpareBytes = 32 << 20;
constexpr std::int64_t kMappedBytes = kCodeBytes + kPlacedBytes + kSpareBytes;

// Linux's numbers. The mapping is private, anonymous and not reserved.
constexpr std::uint64_t kReadAndWrite = 3;
constexpr std::uint64_t kExecute = 4;
constexpr std::uint64_t kMappingFlags = 0x4022;

// A call may allocate, bind a symbol, or start a thread.
constexpr auto kSystemModules = std::to_array<std::string_view>(
    {"ld-linux", "ld-2.", "ld-musl", "libjemalloc", "libtcmalloc", "libmimalloc", "libtbbmalloc"});
constexpr auto kAllocatorFunctions = std::to_array<std::string_view>(
    {"malloc", "free", "cfree", "calloc", "realloc", "memalign", "posix_memalign", "aligned_alloc",
     "int_malloc", "int_free", "int_realloc", "sysmalloc", "malloc_trim", "malloc_printerr", "fork",
     "pthread_create"});

std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// glibc has several names for each, as in __GI___libc_malloc.
bool is_allocator(std::string_view function) {
  function = function.substr(0, function.find_first_of("@("));
  for (const std::string_view prefix : {"__GI_", "__libc_", "__", "_"}) {
    if (function.starts_with(prefix)) function.remove_prefix(prefix.size());
  }
  return std::ranges::count(kAllocatorFunctions, function) != 0;
}

void refuse_deadlock(Debugger& debugger, RuntimeCode runtimes) {
  constexpr std::int64_t kMostFrames = 64;
  const auto starts = [](std::string_view name, std::span<const std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
  };
  const std::vector<StackFrame> frames =
      debugger.process()->backtrace(debugger.program().thread_id, kMostFrames);
  // The outermost is the one to leave.
  for (const StackFrame& frame : frames | std::views::reverse) {
    const std::string_view module = file_name_of(frame.module);
    const bool is_in_libc = module.starts_with("libc.") || module.starts_with("libc-");
    const bool is_system = starts(module, kSystemModules) || (is_in_libc && is_allocator(frame.function));
    if (!is_system && !starts(module, runtimes.modules) && !starts(frame.function, runtimes.functions))
      continue;
    throw Error(ErrorKind::Unsupported,
                printable(fmt::format("a copy could deadlock, as the thread is inside {} ({})",
                                      is_system ? "the allocator or the loader" : "a device's runtime",
                                      frame.function.empty() ? module : without_parameters(frame.function))),
                "let it return from there first");
  }
}

}  // namespace

Caller& caller_of(Debugger& debugger) {
  if (!debugger.program().is_live)
    throw Error(ErrorKind::NotInCore, "a core file has no device memory, and cannot be called for a copy",
                "use a live process");
  Caller* const caller = debugger.process() != nullptr ? debugger.process()->caller() : nullptr;
  if (caller == nullptr)
    throw Error(ErrorKind::Unsupported, "nothing can call the program from here", "use a debugger's prompt");
  return *caller;
}

ProgramCalls::ProgramCalls(Debugger& debugger, RuntimeCode runtimes, bool direct_read,
                           std::chrono::milliseconds limit)
    : debugger_(debugger), caller_(caller_of(debugger)), limit_(limit) {
  const Program program = debugger.program();
  if (program.memory->machine().pointer_size != kWord || !debugger.read_register("rip"))
    throw Error(ErrorKind::Unsupported, "--copy calls only host code for x86-64",
                "copy it to the host in the program");
  refuse_deadlock(debugger, runtimes);
  ProcessAccess access;
  const LocalProcess* const process = direct_read ? access.process(program) : nullptr;
  memory_ = process != nullptr ? process->memory(program.memory) : nullptr;
  if (!memory_) memory_ = program.memory;
  try {
    caller_.begin_calls();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Evaluation) throw;
    throw Error(ErrorKind::Unsupported, error.what(), "");
  }
}

ProgramCalls::~ProgramCalls() {
  SilentConsole uninterrupted;
  const CancellationScope cancellation(uninterrupted);
  const auto regardless = [](const auto& step) {
    try {
      step();
    } catch (const std::exception&) {
      return;  // The program may have ended. The command has its own result or error.
    }
  };
  regardless([&] { clean_up(); });
  for (const auto& saved : preserved_ | std::views::reverse)
    regardless([&] { write(saved.first, saved.second); });
  regardless([&] { caller_.end_calls(); });
}

void ProgramCalls::clean_up() {
  const bool was_abandoned = std::exchange(abandoned_, nullptr) != nullptr;
  if (was_abandoned) limit_ = std::min(limit_, std::chrono::milliseconds(1000));
  std::ranges::reverse(deferred_);
  // A runtime's thread may yet finish an abandoned copy, so its room stays.
  if (was_abandoned) mappings_.clear();
  for (const Range& mapping : mappings_) deferred_.push_back(to("munmap", mapping.begin, mapping.size));
  if (!deferred_.empty()) run(deferred_);
  if (!code_.is_null() && !was_abandoned)
    call(function("munmap"), {code_.value, kMappedBytes}, Caller::Threads::OnlyThis);
}

std::optional<Address> ProgramCalls::find(const std::string& name) {
  const auto found = functions_.find(name);
  return found != functions_.end() ? found->second : functions_[name] = debugger_.find_function(name);
}

Address ProgramCalls::function(const std::string& name) {
  if (const std::optional<Address> address = find(name)) return *address;
  throw Error(ErrorKind::Unsupported, fmt::format("a copy needs {}, which the program does not have", name),
              "copy it to the host in the program");
}

std::uint64_t ProgramCalls::call(Address function, std::initializer_list<std::uint64_t> arguments,
                                 Caller::Threads threads) {
  using Kind = Caller::Outcome::Kind;
  if (abandoned_) std::rethrow_exception(abandoned_);
  try {
    const Caller::Outcome outcome = caller_.call(function, arguments, threads, limit_);
    if (outcome.kind == Kind::Returned) return outcome.value;
    if (outcome.kind == Kind::Interrupted) throw Cancelled();
    if (outcome.kind == Kind::TimedOut) {
      throw Error(ErrorKind::Limit, fmt::format("the copy was given up after {} ms", limit_.count()),
                  "if the device is only busy, raise that with tensor-config copy-time");
    }
    throw Error(ErrorKind::Unsupported, printable(fmt::format("the copy was given up ({})", outcome.reason)),
                "check that the tensor and its device are alive");
  } catch (const std::exception&) {
    abandoned_ = std::current_exception();
    throw;
  }
}

void ProgramCalls::install() {
  constexpr auto kAlone = Caller::Threads::OnlyThis;
  if (!code_.is_null()) return;
  if (const auto location = find("__errno_location")) preserve({{call(*location, {}, kAlone)}, 4});
  function("munmap");
  const Address start{call(
      function("mmap"), {0, kMappedBytes, kReadAndWrite | kExecute, kMappingFlags, UINT64_MAX, 0}, kAlone)};
  if (start.value == UINT64_MAX)
    throw Error(ErrorKind::Limit, "the program may not map the code that a copy needs",
                "copy it to the host in the program");
  code_ = start;
  const std::optional<Address> personality = find("__gxx_personality_v0");
  write(code_, trampoline::image(code_, personality.value_or(Address{}),
                                 debugger_.find_symbol("_ZTISt9exception").value_or(Address{})));
  prefer_huge_pages({code_ + (kCodeBytes + kPlacedBytes), kSpareBytes});
  if (!personality || !find("__register_frame") || !find("__deregister_frame")) return;
  prelude_.push_back(to("__register_frame", code_ + trampoline::kFrameOffset));
  defer(to("__deregister_frame", code_ + trampoline::kFrameOffset));
}

// A fault for each small page would cost more than the copy.
void ProgramCalls::prefer_huge_pages(Range room) {
  constexpr int kHugePages = 14;
  if (find("madvise")) prelude_.push_back(to("madvise", room.begin, room.size, kHugePages));
}

std::vector<std::uint64_t> ProgramCalls::run(std::span<const ProgramCall> asked) {
  install();
  std::vector<ProgramCall> calls = std::exchange(prelude_, {});
  calls.insert(calls.end(), asked.begin(), asked.end());
  std::vector<trampoline::Record> records(calls.size() + 1);
  for (std::size_t i = 0; i < calls.size(); ++i) {
    records[i].function = calls[i].function.value;
    std::ranges::copy(calls[i].arguments, records[i].arguments);
  }
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(records));
  const Address list = place({&records.front().function, bytes.size() / kWord});
  write_placed();
  const Address exception{call(code_, {list.value}, Caller::Threads::All)};
  memory_->read_exactly(list, bytes);
  records.pop_back();
  const auto thrower = std::ranges::find_if(records, &trampoline::Record::function);
  if (thrower != records.end()) throw caught(exception, thrower->result == trampoline::kStandardException);
  return mapped(std::span(records).last(asked.size()),
                [](const trampoline::Record& record) { return record.result; });
}

Error ProgramCalls::caught(Address exception, bool is_standard) {
  constexpr std::int64_t kLongest = 200;
  const Address object{run(to("__cxa_begin_catch", exception))};
  std::string text;
  attempt([&] {
    if (!is_standard) return;
    // `what` follows the two destructors.
    const ProgramCall what(memory_->read_pointer(memory_->read_pointer(object) + (2 * kWord)), object);
    text = memory_->read_text({run(what)}, kLongest);
  });
  run(to("__cxa_end_catch"));
  std::string_view rest = text;
  return {
      ErrorKind::Unsupported,
      printable(fmt::format("the copy threw an exception{}{}", text.empty() ? "" : ": ", take_line(rest))),
      "check that the tensor and its device are alive"};
}

Address ProgramCalls::place(std::span<const std::uint64_t> words) {
  install();
  const auto size = static_cast<std::int64_t>(words.size_bytes());
  if (size > kPlacedBytes / 2) throw std::logic_error("too many calls at once");
  if (placed_ + size > kPlacedBytes) {
    write_placed();
    placed_ = 0;
  }
  const Address address = code_ + (kCodeBytes + std::exchange(placed_, placed_ + size));
  unwritten_.insert(unwritten_.end(), words.begin(), words.end());
  return address;
}

void ProgramCalls::write_placed() {
  const std::vector<std::uint64_t> words = std::exchange(unwritten_, {});
  const std::span<const std::byte> bytes = std::as_bytes(std::span(words));
  if (!bytes.empty()) write(code_ + (kCodeBytes + placed_ - std::ssize(bytes)), bytes);
}

Address ProgramCalls::reserve(std::int64_t size) {
  install();
  if (size <= kSpareBytes && std::exchange(has_spare_, false)) return code_ + (kCodeBytes + kPlacedBytes);
  const Address start{run(to("mmap", 0, size, kReadAndWrite, kMappingFlags, -1, 0))};
  if (start.value == UINT64_MAX)
    throw Error(ErrorKind::Limit, "the program has no memory left for a copy", "free some there");
  prefer_huge_pages({start, size});
  return mappings_.emplace_back(Range{start, size}).begin;
}

void ProgramCalls::preserve(Range range) {
  std::vector<std::byte> bytes(range.size);
  memory_->read_exactly(range.begin, bytes);
  preserved_.emplace_back(range.begin, std::move(bytes));
}

void ProgramCalls::write(Address address, std::span<const std::byte> bytes) {
  if (const std::optional<Fault> fault = memory_->write(address, bytes)) throw fault->error();
}

}  // namespace tensorloupe
