// Usage: damage TRIALS EXPRESSION...
//
// Prints real tensors again and again, each time with random bytes over some of what their adapter reads. It
// runs beside a GDB that has stopped the program, and asks that over its standard streams: see serve.py.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>
#include <set>

#include "core/commands/entry.h"
#include "core/target/zeros.h"
#include "gdb/remote_ports.h"
#include "tests/core/fakes.h"

namespace tensorloupe::test {
namespace {

// A trial that takes longer hangs, and the signal ends it.
constexpr unsigned kMostSeconds = 30;

std::string asked(const std::string& question) {
  std::cout << question << '\n' << std::flush;
  std::string answer;
  if (!std::getline(std::cin, answer)) std::abort();
  return answer;
}

void ask(const char* question, void* reply) {
  static std::map<std::string, std::string> answers;
  std::string& answer = answers[question];
  if (answer.empty()) answer = asked(question);
  tensorloupe_reply(reply, answer.c_str());
}

class DamagedMemory final : public Memory {
 public:
  using Memory::Memory;

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    if (is_recording) headers.insert({address, destination.size()});
    for (std::size_t done = 0; done < destination.size();) {
      const std::uint64_t at = address.value + done;
      const std::vector<std::byte>& page = page_at(at / kPageBytes * kPageBytes);
      if (page.empty()) return Fault{{at}};
      const std::size_t size =
          std::min<std::size_t>(destination.size() - done, kPageBytes - (at % kPageBytes));
      std::copy_n(&page[at % kPageBytes], size, &destination[done]);
      for (auto change = changes.lower_bound(at); change != changes.end() && change->first - at < size;
           ++change)
        destination[change->first - address.value] = change->second;
      done += size;
    }
    return std::nullopt;
  }

  // What is read from here on is data.
  std::shared_ptr<Memory> open(Range range, OpenRequest& opening) override {
    is_recording = false;
    return Memory::open(range, opening);
  }

  bool is_recording = false;
  std::set<std::pair<Address, std::size_t>> headers;
  std::map<std::uint64_t, std::byte> changes;

 private:
  const std::vector<std::byte>& page_at(std::uint64_t start) {
    const auto [entry, is_new] = pages_.try_emplace(start);
    if (is_new && asked(std::to_string(start)) == "mapped") {
      entry->second.resize(kPageBytes);
      std::cin.read(reinterpret_cast<char*>(entry->second.data()), kPageBytes);
    }
    return entry->second;
  }

  std::map<std::uint64_t, std::vector<std::byte>> pages_;
};

// Ctrl-C is held down, so only work that cannot be interrupted takes long.
class Host final : public gdb::RemoteDebugger, public Console {
 public:
  explicit Host(const gdb::Json& request) : RemoteDebugger({ask, nullptr}, request) {
    const Program real = RemoteDebugger::program();
    memory = std::make_shared<DamagedMemory>(real.memory->machine());
    program_ = {.state = real.state, .memory = memory, .thread_id = real.thread_id};
  }

  Program program() override { return program_; }
  Variable evaluate(const std::string& expression) override {
    if (!variables_.contains(expression))
      variables_.emplace(expression, RemoteDebugger::evaluate(expression));
    return variables_.at(expression);
  }
  TypePtr find_type(const std::string& name) override {
    if (!types_.contains(name)) types_.emplace(name, RemoteDebugger::find_type(name));
    return types_.at(name);
  }

  bool interrupted() override { return !is_patient; }
  void show_progress(const std::string& /*text*/) override {}
  bool supports_unicode() override { return false; }
  Terminal terminal() override { return {}; }

  std::shared_ptr<DamagedMemory> memory;
  bool is_patient = true;

 private:
  Program program_;
  std::map<std::string, Variable> variables_;
  std::map<std::string, TypePtr> types_;
};

// Wholly random bytes are nearly always refused at once. A near miss gets further.
void damage(DamagedMemory& memory, Address address, std::int64_t size, Random& random) {
  const std::int64_t offset = random.between(0, size - 1) / 8 * 8;
  const std::int64_t width = std::min<std::int64_t>(size - offset, 8);
  const auto store = [&](std::int64_t at, std::int64_t count, std::uint64_t bits) {
    for (std::int64_t i = 0; i < count; ++i)
      memory.changes[(address + at + i).value] = static_cast<std::byte>(bits >> (8 * i));
  };
  std::uint64_t old = 0;
  memory.read(address + offset, std::as_writable_bytes(std::span(&old, 1)).first(width));
  const std::uint64_t bit = std::uint64_t{1} << random.between(0, (8 * width) - 1);
  switch (random.between(0, 4)) {
    case 0:
      for (std::int64_t at = 0; at < size; ++at) store(at, 1, random.between(0, 255));
      break;
    case 1:
      store(random.between(0, size - 1), 1, random.between(0, 255));
      break;
    default:
      store(offset, width,
            random.one_of<std::uint64_t>(
                {0, UINT64_MAX, bit, bit - 1, old ^ bit, 0 - old, old + random.between(-16, 16)}));
  }
}

int run(std::int64_t trials, std::span<char*> expressions) {
  const gdb::Json request = gdb::Json::object();
  Host host(request);
  DebuggerState state;
  Random random(1);
  DamagedMemory& memory = *host.memory;
  std::int64_t refused = 0;
  for (const std::string expression : expressions) {
    memory.changes.clear();
    memory.headers.clear();
    memory.is_recording = host.is_patient = true;
    const CommandResult whole = run_command(state, host, host, "tensor-print", expression);
    memory.is_recording = host.is_patient = false;
    const std::vector headers(memory.headers.begin(), memory.headers.end());
    if (!whole.succeeded || headers.empty())
      throw std::runtime_error(expression + " has no header: " + whole.text);

    for (std::int64_t trial = 0; trial < divide_up(trials, std::ssize(expressions)); ++trial) {
      alarm(kMostSeconds);
      memory.changes.clear();
      for (std::int64_t count = random.between(1, 3); count > 0; --count) {
        const auto [address, size] = headers[random.between(0, std::ssize(headers) - 1)];
        if (size != 0) damage(memory, address, static_cast<std::int64_t>(size), random);
      }
      const bool scans = trial % 32 == 0;
      const CommandResult outcome = run_command(state, host, host, scans ? "tensor-stats" : "tensor-print",
                                                expression + (scans ? "" : " --edge 1"));
      refused += outcome.succeeded ? 0 : 1;
      for (const char* sign : {"internal error", "out of memory"}) {
        if (outcome.text.find(sign) != std::string::npos)
          throw std::runtime_error(expression + ": " + outcome.text);
      }
    }
  }
  std::cerr << refused << " refused\n";
  return 0;
}

}  // namespace
}  // namespace tensorloupe::test

int main(int argc, char** argv) try {
  return tensorloupe::test::run(std::stoll(argv[1]), std::span(argv, argc).subspan(2));
} catch (const std::exception& exception) {
  std::cerr << exception.what() << '\n';
  return 1;
}
