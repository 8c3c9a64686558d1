#pragma once

#include <map>
#include <set>

#include "core/host/debugger.h"

namespace tensorloupe {

// Of a function that takes up to ten integers or pointers.
struct ProgramCall {
  Address function;
  std::vector<std::uint64_t> arguments;

  template <class... Arguments>
  explicit ProgramCall(Address called, Arguments... given) : function(called), arguments{word(given)...} {}

 private:
  static std::uint64_t word(Address address) { return address.value; }
  static std::uint64_t word(std::integral auto number) { return static_cast<std::uint64_t>(number); }
};

// Code in which a thread may hold a lock that a copy needs: how the names of files and of functions start.
struct RuntimeCode {
  std::span<const std::string_view> modules;
  std::span<const std::string_view> functions;
};

// The calls that one command makes in the program, on the selected thread. When it goes, it takes back all
// that they left there.
class ProgramCalls {
 public:
  // Throws where a call is not safe, before it has changed anything. `limit` is for each `run`.
  ProgramCalls(Debugger& debugger, RuntimeCode runtimes, bool direct_read, std::chrono::milliseconds limit);
  ~ProgramCalls();
  ProgramCalls(const ProgramCalls&) = delete;
  ProgramCalls& operator=(const ProgramCalls&) = delete;

  // By its name for the linker. The second throws if it is not loaded.
  std::optional<Address> find(const std::string& name);
  Address function(const std::string& name);

  // Makes the calls in order while the other threads run, and returns their results. Throws if one throws,
  // crashes or takes too long; after the last two, every later `run` throws too.
  std::vector<std::uint64_t> run(std::span<const ProgramCall> asked);
  std::uint64_t run(const ProgramCall& call) { return run({&call, 1}).front(); }

  template <class... Arguments>
  ProgramCall to(const std::string& name, Arguments... arguments) {
    return ProgramCall(function(name), arguments...);
  }

  // Puts words into the program for the next `run`, as arguments or results. They last for a MiB of others.
  Address place(std::span<const std::uint64_t> words);
  Address place(std::initializer_list<std::uint64_t> words) { return place({words.begin(), words.size()}); }

  // Room in the program that lasts as long as this object. It costs nothing until it is written.
  Address reserve(std::int64_t size);

  // At the end, the calls are made from the last to the first. Then the bytes get their present values back.
  void defer(ProgramCall call) { deferred_.push_back(std::move(call)); }
  void preserve(Range range);

  // Does work of that name, such as a wait for one device, unless it has succeeded before.
  void once(const std::string& name, const auto& work) {
    if (tasks_.contains(name)) return;
    work();
    tasks_.insert(name);
  }

  // It remembers nothing, so it shows what a call has written.
  Memory& memory() { return *memory_; }
  void write(Address address, std::span<const std::byte> bytes);

  Debugger& debugger() { return debugger_; }

 private:
  std::uint64_t call(Address function, std::initializer_list<std::uint64_t> arguments,
                     Caller::Threads threads);
  void install();
  void write_placed();
  void prefer_huge_pages(Range room);
  Error caught(Address exception, bool is_standard);
  void clean_up();

  Debugger& debugger_;
  Caller& caller_;
  std::shared_ptr<Memory> memory_;
  std::chrono::milliseconds limit_;
  std::map<std::string, std::optional<Address>> functions_;
  std::set<std::string> tasks_;
  Address code_;  // Null until it is installed. The room for `place` follows it.
  std::int64_t placed_ = 0;
  std::vector<std::uint64_t> unwritten_;  // The last that were placed.
  bool has_spare_ = true;
  std::vector<Range> mappings_;
  std::vector<ProgramCall> prelude_;  // They go with the next `run`.
  std::vector<ProgramCall> deferred_;
  std::vector<std::pair<Address, std::vector<std::byte>>> preserved_;
  std::exception_ptr abandoned_;  // What ended a call that never returned.
};

// Throws unless the program is live, and its debugger can call it.
Caller& caller_of(Debugger& debugger);

}  // namespace tensorloupe
