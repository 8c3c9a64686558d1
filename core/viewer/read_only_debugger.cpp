#include "core/viewer/read_only_debugger.h"

#include <fmt/core.h>

#include "core/base/cancellation.h"
#include "core/base/text.h"

namespace tensorloupe::viewer {
namespace {

// Runs work on the debugger's thread, while the program stays as it is.
struct Relay {
  DebuggerLink* link;
  Stamp stamp;

  template <class Work>
  auto operator()(const Work& work) const {
    decltype(work()) result{};
    link->visit([&](const Visit& visit) {
      if (visit.stamp != stamp) throw Cancelled();
      result = work();
    });
    return result;
  }
};

class RelayedMemory final : public Memory {
 public:
  RelayedMemory(std::shared_ptr<Memory> memory, Relay relay)
      : Memory(memory->machine()), memory_(std::move(memory)), relay_(relay) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    for (std::size_t done = 0; done < destination.size(); done += kMostAtOnce) {
      const auto part = destination.subspan(done, std::min(kMostAtOnce, destination.size() - done));
      if (auto fault = relay_([&] { return memory_->read(address + static_cast<std::int64_t>(done), part); }))
        return fault;
    }
    return std::nullopt;
  }

 private:
  // The prompt waits for no more than this to come over a remote link.
  static constexpr std::size_t kMostAtOnce = 32 << 10;

  std::shared_ptr<Memory> memory_;
  Relay relay_;
};

// Statements, strings, and the debugger's own functions, of which some run commands.
bool is_more_than_a_value(std::string_view text) {
  const bool has_control = std::ranges::any_of(text, [](unsigned char c) { return c < ' ' && c != '\t'; });
  return has_control || text.find_first_of(";{}\"`#\\") != std::string_view::npos ||
         (text.find('$') != std::string_view::npos && text.find('(') != std::string_view::npos);
}

// Calls that the text does not show, such as of an operator, are for the debugger to refuse.
// The name is empty for a member.
std::optional<std::string> called_name(std::string_view text) {
  for (std::size_t at = 0; (at = text.find('(', at + 1)) != std::string_view::npos;) {
    const std::string_view before = trim(text.substr(0, at));
    std::size_t start = before.size();
    while (start > 0 && is_word_character(before[start - 1])) --start;
    if (start == before.size() || before.substr(start) == "sizeof") continue;
    const bool is_member =
        start > 0 && std::string_view(".>:").find(before[start - 1]) != std::string_view::npos;
    return is_member ? "" : std::string(before.substr(start));
  }
  return std::nullopt;
}

}  // namespace

Program ReadOnlyDebugger::program() {
  Program program = debugger_.program();
  if (link_ == nullptr || program.state != Program::State::Stopped) return program;
  const Relay relay{link_, stamp_};
  for (std::shared_ptr<Memory>* memory : {&program.memory, &program.gpu_memory}) {
    if (*memory) *memory = std::make_shared<RelayedMemory>(*memory, relay);
  }
  const auto relay_question = [&](auto& question) {
    if (question) question = [relay, ask = question](Address at) { return relay([&] { return ask(at); }); };
  };
  relay_question(program.region_at);
  relay_question(program.section_at);
  return program;
}

Variable ReadOnlyDebugger::evaluate(const std::string& expression) {
  const std::optional<std::string> called = called_name(expression);
  // It is more likely a slip in one of our own functions, which the caller then lists.
  if (called && !called->empty() && !debugger_.type_of(*called) && !debugger_.find_function(*called)) {
    throw Error(ErrorKind::Evaluation, fmt::format("there is no function '{}' for tensors", *called), "");
  }
  if (called || is_more_than_a_value(expression)) {
    throw Error(ErrorKind::Usage, fmt::format("the viewer only reads, and '{}' may run code", expression),
                "name a variable; or in the debugger, keep the result with tensor-save --to @NAME");
  }
  refuse_side_effects(expression);
  return debugger_.evaluate_without_calls(expression);
}

TypePtr ReadOnlyDebugger::type_of(const std::string& expression) {
  return is_more_than_a_value(expression) ? nullptr : debugger_.type_of(expression);
}

Breakpoints& ReadOnlyDebugger::breakpoints() { throw std::logic_error("the viewer sets no breakpoints"); }

}  // namespace tensorloupe::viewer
