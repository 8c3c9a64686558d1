#include "gdb/remote_ports.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/base/cancellation.h"

namespace tensorloupe::gdb {
namespace {

TypeKind kind_named(const std::string& name) {
  // In the order of TypeKind, whose last is Other.
  constexpr auto kNames = std::to_array<std::string_view>(
      {"bool", "signed", "unsigned", "float", "complex", "pointer", "reference", "array", "record"});
  static_assert(kNames.size() == static_cast<std::size_t>(TypeKind::Other));
  return static_cast<TypeKind>(std::ranges::find(kNames, name) - kNames.begin());
}

// Asks for each part when it is first needed: most of a class hierarchy never is.
class RemoteType final : public Type {
 public:
  // GDB keeps a type with a negative handle for good, so what we learn of it at one hit serves the next.
  static TypePtr from(Channel channel, const Json& handle) {
    static std::map<std::int64_t, TypePtr> lasting;
    if (handle.is_null()) return nullptr;
    const std::int64_t number = handle;
    if (number >= 0) return std::make_shared<RemoteType>(channel, number);
    TypePtr& type = lasting[number];
    if (!type) type = std::make_shared<RemoteType>(channel, number);
    return type;
  }

  RemoteType(Channel channel, std::int64_t handle) : channel_(channel), handle_(handle) {}

  const TypeInfo& info() override {
    if (!info_) {
      const Json reply = channel_.ask("type_info", handle_);
      info_ = {kind_named(reply.at("kind")),
               reply.at("name"),
               reply.at("declared_name"),
               unless_null<std::int64_t>(reply.at("size")),
               unless_null<std::int64_t>(reply.at("length")),
               reply.at("reversed")};
    }
    return *info_;
  }

  TypePtr target() override {
    if (!target_) target_ = from(channel_, channel_.ask("type_target", handle_));
    return target_;
  }

  const std::vector<Member>& members() override {
    if (!members_) {
      std::vector<Member> members;
      for (const Json& member : channel_.ask("type_members", handle_)) {
        members.push_back({member.at("name"), unless_null<std::int64_t>(member.at("offset")),
                           from(channel_, member.at("type")), member.at("base")});
      }
      members_ = std::move(members);
    }
    return *members_;
  }

  Address locate_virtual_base(Type& base, Address object) override {
    return channel_.ask("type_base_address", handle_, static_cast<RemoteType&>(base).handle_, object);
  }

  TypePtr first_template_argument() override {
    if (!argument_) argument_ = from(channel_, channel_.ask("type_argument", handle_));
    return *argument_;
  }

  bool is_plain() override {
    if (!is_plain_) is_plain_ = channel_.ask("type_is_plain", handle_);
    return *is_plain_;
  }

  std::optional<std::string> enumerator_name(std::int64_t value) override {
    return unless_null<std::string>(channel_.ask("type_enumerator", handle_, value));
  }

 private:
  Channel channel_;
  std::int64_t handle_;
  std::optional<TypeInfo> info_;
  TypePtr target_;
  std::optional<bool> is_plain_;
  std::optional<TypePtr> argument_;
  std::optional<std::vector<Member>> members_;
};

class RemoteMemory final : public Memory {
 public:
  RemoteMemory(Machine machine, Channel channel) : Memory(machine), channel_(channel) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    if (destination.empty()) return std::nullopt;
    std::int64_t copied = -1;
    channel_.read_callback(address.value, destination.data(), std::ssize(destination), &copied);
    if (copied < 0) throw Cancelled();
    return copied == std::ssize(destination) ? std::nullopt : std::optional(Fault{address + copied});
  }

  // The question carries the bytes' place in this process.
  std::optional<Fault> write(Address address, std::span<const std::byte> source) override {
    const std::int64_t copied =
        channel_.ask("write", address, reinterpret_cast<std::uintptr_t>(source.data()), source.size());
    return copied == std::ssize(source) ? std::nullopt : std::optional(Fault{address + copied});
  }

 private:
  Channel channel_;
};

// The question carries the bytes' place in this process.
class GpuMemory final : public Memory {
 public:
  GpuMemory(Machine machine, Channel channel) : Memory(machine), channel_(channel) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    const bool is_read =
        destination.empty() ||
        channel_.ask("read_gpu", address, reinterpret_cast<std::uintptr_t>(destination.data()),
                     destination.size());
    return is_read ? std::nullopt : std::optional(Fault{address});
  }

  std::optional<Fault> write(Address /*address*/, std::span<const std::byte> /*source*/) override {
    throw Error(ErrorKind::Unsupported, "GPU memory cannot be written",
                "load a tensor on the host, and have the program copy it");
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

Json Channel::send(const Json& question) const {
  char* text = nullptr;
  ask_callback(to_text(question).c_str(), static_cast<void*>(&text));
  if (text == nullptr) throw Cancelled();
  const std::unique_ptr<char, decltype(&tensorloupe_free)> owner(text, tensorloupe_free);
  Json reply = Json::parse(text);
  if (reply.contains("error")) throw Error(ErrorKind::Evaluation, reply.at("error"), "");
  return std::move(reply.at("answer"));
}

Program RemoteDebugger::program() {
  static Json last;
  const bool is_known =
      request_.contains("thread_id") && last.contains("run_id") && last["run_id"] == request_["run_id"];
  if (is_known) {
    last["thread_id"] = request_["thread_id"];
  } else {
    last = channel_.ask("program");
  }
  const Json& reply = last;
  if (reply.is_null()) return {};
  if (!is_known && reply.at("running")) return {.state = Program::State::Running};
  machine_ = {reply.at("little_endian") ? std::endian::little : std::endian::big, reply.at("pointer_size")};
  const auto region_at = [channel = channel_](Address address) -> std::optional<Region> {
    const Json found = channel.ask("region_at", address);
    if (found.is_null()) return std::nullopt;
    return Region{found.at(0), found.at(1), found.at(2)};
  };
  return {
      .state = Program::State::Stopped,
      .memory = std::make_shared<RemoteMemory>(machine_, channel_),
      .local_pid = unless_null<std::int64_t>(reply.at("local_pid")),
      .thread_id = reply.at("thread_id"),
      .is_live = reply.at("live"),
      .run_id = reply.at("run_id"),
      .launch_id = reply.at("launch_id"),
      .region_at = region_at,
      .gpu_memory = reply.at("gpu") ? std::make_shared<GpuMemory>(machine_, channel_) : nullptr,
      .core_path = reply.at("core_path"),
      .section_at = [channel = channel_](Address address) {
        const Json is_constant = channel.ask("is_constant", address);
        return is_constant.is_null() ? Section::None : is_constant ? Section::Constant : Section::Writable;
      }};
}

const Json* RemoteDebugger::brought(const char* key) const {
  const auto found = request_.find(key);
  return found == request_.end() || is_elsewhere_ ? nullptr : &*found;
}

const Json* RemoteDebugger::brought_variable(const std::string& name) const {
  const Json* const all = brought("variables");
  return all != nullptr && all->contains(name) ? &all->at(name) : nullptr;
}

Variable RemoteDebugger::evaluate(const std::string& expression) {
  if (const Json* const known = brought_variable(expression);
      known != nullptr && !expression.starts_with('#'))
    return variable_from(*known);
  return variable_from(channel_.ask("evaluate", expression));
}

TypePtr RemoteDebugger::type_of(const std::string& expression) {
  return RemoteType::from(channel_, channel_.ask("expression_type", expression));
}

std::optional<Frame> RemoteDebugger::frame(std::optional<std::int64_t> level) {
  const Json* const known = level ? nullptr : brought("frame");
  const Json asked = known != nullptr ? Json() : channel_.ask("frame", or_null(level));
  const Json& reply = known != nullptr ? *known : asked;
  if (reply.is_null()) return std::nullopt;
  return Frame{reply.at("level"), reply.at("function"), reply.at("inlined"), locals_from(reply.at("locals"))};
}

std::vector<Local> RemoteDebugger::locals_from(const Json& listed) {
  std::vector<Local> locals;
  for (const Json& local : listed) {
    const Local::Role role = local.at("argument")    ? Local::Role::Argument
                             : local.at("automatic") ? Local::Role::Automatic
                                                     : Local::Role::Static;
    locals.push_back({local.at("name"), role, RemoteType::from(channel_, local.at("type")),
                      [this, number = local.at("number").get<std::int64_t>()] {
                        if (const Json* const value = brought_variable("#" + std::to_string(number)))
                          return variable_from(*value);
                        return variable_from(channel_.ask("local", number));
                      }});
  }
  return locals;
}

void RemoteDebugger::select_thread(std::optional<std::int64_t> id) {
  is_elsewhere_ = id.has_value();
  channel_.ask("select_thread", or_null(id));
}

Call RemoteDebugger::current_call() {
  const Json* const known = brought("call");
  const Json reply = known != nullptr ? *known : channel_.ask("current_call");
  return {reply.at("return_address"), reply.at("stack_pointer"), reply.at("caller_stack_pointer"),
          RemoteType::from(channel_, reply.at("return_type"))};
}

std::optional<std::uint64_t> RemoteDebugger::read_register(const std::string& name) {
  if (const Json* const known = name == "pc" || name == "sp" ? brought(name.c_str()) : nullptr)
    return known->get<std::uint64_t>();
  return unless_null<std::uint64_t>(channel_.ask("register", name));
}

TypePtr RemoteDebugger::find_type(const std::string& name) {
  return RemoteType::from(channel_, channel_.ask("type_named", name));
}

Variable RemoteDebugger::variable_from(const Json& reply) const {
  if (reply.is_null()) throw Fault{{}, Fault::Reason::OptimizedOut}.error();
  Variable variable{.type = RemoteType::from(channel_, reply.at("type"))};
  if (reply.contains("address")) {
    variable.address = reply.at("address").get<Address>();
  } else {
    variable.bytes = buffer_from(reply.at("bytes"), machine_);
  }
  if (reply.contains("stored_at")) variable.stored_at = reply.at("stored_at").get<Address>();
  if (const Json lines = reply.value("declaration", Json()); !lines.is_null()) {
    variable.declaration = {lines.at("line"), lines.at("current_line"), lines.at("previous_line")};
  }
  return variable;
}

}  // namespace tensorloupe::gdb
