#include "gdb/remote_ports.h"

#include <algorithm>
#include <array>

namespace tensorloupe::gdb {
namespace {

std::optional<std::int64_t> optional_integer(const Json& object, const char* key) {
  const Json& value = object.at(key);
  return value.is_null() ? std::nullopt : std::optional(value.get<std::int64_t>());
}

std::optional<std::string> optional_text(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
}

TypeKind kind_named(const std::string& name) {
  using Entry = std::pair<std::string_view, TypeKind>;
  constexpr auto kKinds = std::to_array<Entry>({
      {"bool", TypeKind::Bool},
      {"signed", TypeKind::Signed},
      {"unsigned", TypeKind::Unsigned},
      {"float", TypeKind::Float},
      {"complex", TypeKind::Complex},
      {"pointer", TypeKind::Pointer},
      {"reference", TypeKind::Reference},
      {"array", TypeKind::Array},
      {"record", TypeKind::Record},
  });
  const auto* found = std::ranges::find(kKinds, name, &Entry::first);
  return found == kKinds.end() ? TypeKind::Other : found->second;
}

// Asks for each part when it is first needed: most of a class hierarchy never is.
class RemoteType final : public Type {
 public:
  static TypePtr from(Channel channel, const Json& handle) {
    return handle.is_null() ? nullptr : std::make_shared<RemoteType>(channel, handle.get<std::int64_t>());
  }

  RemoteType(Channel channel, std::int64_t handle) : channel_(channel), handle_(handle) {}

  const TypeInfo& info() override {
    if (!info_) {
      const Json reply = ask("type_info");
      info_ = {kind_named(reply.at("kind")), reply.at("name"), reply.at("declared_name"),
               optional_integer(reply, "size"), optional_integer(reply, "length")};
    }
    return *info_;
  }

  TypePtr target() override {
    if (!target_) target_ = from(channel_, ask("type_target"));
    return target_;
  }

  const std::vector<Member>& members() override {
    if (!members_) {
      std::vector<Member> members;
      for (const Json& member : ask("type_members")) {
        members.push_back({member.at("name"), optional_integer(member, "offset"),
                           from(channel_, member.at("type")), member.at("base")});
      }
      members_ = std::move(members);
    }
    return *members_;
  }

  Address locate_virtual_base(Type& base, Address object) override {
    const std::int64_t base_handle = static_cast<RemoteType&>(base).handle_;
    return {channel_.ask({{"op", "type_base_address"},
                          {"handle", handle_},
                          {"base", base_handle},
                          {"address", object.value}})};
  }

  TypePtr first_template_argument() override { return from(channel_, ask("type_argument")); }

  std::optional<std::string> enumerator_name(std::int64_t value) override {
    return optional_text(channel_.ask({{"op", "type_enumerator"}, {"handle", handle_}, {"value", value}}));
  }

 private:
  Json ask(const char* operation) const { return channel_.ask({{"op", operation}, {"handle", handle_}}); }

  Channel channel_;
  std::int64_t handle_;
  std::optional<TypeInfo> info_;
  TypePtr target_;
  std::optional<std::vector<Member>> members_;
};

class RemoteMemory final : public Memory {
 public:
  RemoteMemory(Machine machine, Channel channel) : Memory(machine), channel_(channel) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    if (destination.empty()) return std::nullopt;
    std::int64_t copied = -1;
    channel_.read_callback(address.value, destination.data(), std::ssize(destination), &copied);
    if (copied < 0) throw interruption();
    return copied == std::ssize(destination) ? std::nullopt : std::optional(Fault{address + copied});
  }

  // The question carries the bytes' place in this process.
  std::optional<Fault> write(Address address, std::span<const std::byte> source) override {
    const std::int64_t copied = channel_.ask({{"op", "write"},
                                              {"address", address.value},
                                              {"source", reinterpret_cast<std::uintptr_t>(source.data())},
                                              {"size", source.size()}});
    return copied == std::ssize(source) ? std::nullopt : std::optional(Fault{address + copied});
  }

 private:
  Channel channel_;
};

// A null stands for a byte that is optimized out.
std::shared_ptr<BufferMemory> buffer_from(const Json& list, Machine machine) {
  std::vector<std::byte> bytes;
  for (const Json& byte : list)
    bytes.push_back(std::byte{byte.is_null() ? std::uint8_t{0} : byte.get<std::uint8_t>()});
  auto buffer = std::make_shared<BufferMemory>(machine, std::move(bytes));
  for (std::int64_t i = 0; i < std::ssize(list); ++i) {
    if (list[i].is_null()) buffer->withhold(i, 1, Fault::Reason::OptimizedOut);
  }
  return buffer;
}

}  // namespace

std::string to_text(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

Json Channel::ask(const Json& question) const {
  char* text = nullptr;
  ask_callback(to_text(question).c_str(), static_cast<void*>(&text));
  if (text == nullptr) throw interruption();
  const std::unique_ptr<char, decltype(&tensorloupe_free)> owner(text, tensorloupe_free);
  Json reply = Json::parse(text);
  if (reply.contains("error")) throw Error(ErrorKind::Evaluation, reply.at("error"), "");
  return std::move(reply.at("answer"));
}

Program RemoteDebugger::program() {
  const Json reply = channel_.ask({{"op", "program"}});
  if (reply.is_null()) return {};
  if (reply.at("running")) return {.state = Program::State::Running};
  machine_ = {reply.at("little_endian") ? std::endian::little : std::endian::big, reply.at("pointer_size")};
  return {Program::State::Stopped, std::make_shared<RemoteMemory>(machine_, channel_),
          optional_integer(reply, "local_pid"), reply.at("thread_id"), reply.at("live")};
}

Variable RemoteDebugger::evaluate(const std::string& expression) {
  return variable_from(channel_.ask({{"op", "evaluate"}, {"expression", expression}}));
}

TypePtr RemoteDebugger::find_type(const std::string& name) {
  return RemoteType::from(channel_, channel_.ask({{"op", "type_named"}, {"name", name}}));
}

std::optional<Address> RemoteDebugger::find_symbol(const std::string& name) {
  const Json reply = channel_.ask({{"op", "find_symbol"}, {"name", name}});
  return reply.is_null() ? std::nullopt : std::optional(Address{reply});
}

std::optional<std::string> RemoteDebugger::symbol_at(Address address) {
  return optional_text(channel_.ask({{"op", "symbol_at"}, {"address", address.value}}));
}

Variable RemoteDebugger::subject() const { return variable_from(channel_.ask({{"op", "subject"}})); }

Variable RemoteDebugger::variable_from(const Json& reply) const {
  if (reply.is_null()) throw Fault{{}, Fault::Reason::OptimizedOut}.error();
  Variable variable{.type = RemoteType::from(channel_, reply.at("type"))};
  if (reply.contains("address")) {
    variable.address = Address{reply.at("address")};
  } else {
    variable.bytes = buffer_from(reply.at("bytes"), machine_);
  }
  if (const Json lines = reply.value("declaration", Json()); !lines.is_null()) {
    variable.declaration = {lines.at("line"), lines.at("current_line"), lines.at("previous_line")};
  }
  return variable;
}

// Python raises a pending KeyboardInterrupt in the first callback that it runs, so any question would do.
bool RemoteConsole::interrupted() { return interrupted_ || channel_.ask({{"op", "interrupted"}}); }

void RemoteConsole::show_progress(const std::string& text) {
  try {
    channel_.ask({{"op", "progress"}, {"text", text}});
  } catch (const std::exception&) {
    interrupted_ = true;
  }
}

bool RemoteConsole::supports_unicode() { return channel_.ask({{"op", "supports_unicode"}}); }

}  // namespace tensorloupe::gdb
