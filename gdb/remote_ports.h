#pragma once

#include <nlohmann/json.hpp>

#include "core/host/debugger.h"
#include "gdb/bridge.h"

namespace tensorloupe {

inline void to_json(nlohmann::json& json, Address address) { json = address.value; }
inline void from_json(const nlohmann::json& json, Address& address) { address.value = json; }

}  // namespace tensorloupe

// The core's ports, each call of which is a question to gdb/tensorloupe_gdb/host.py.
namespace tensorloupe::gdb {

using Json = nlohmann::json;

std::string to_text(const Json& json);

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <class T>
std::optional<T> unless_null(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<T>());
}

struct Channel {
  tensorloupe_ask ask_callback;
  tensorloupe_read read_callback;

  // Calls the Python method of that name. Throws what GDB threw, as an Error.
  template <class... Arguments>
  Json ask(const char* method, const Arguments&... arguments) const {
    return send(Json::array({method, arguments...}));
  }

 private:
  Json send(const Json& question) const;
};

class RemoteDebugger : public Debugger {
 public:
  // A hit spares the questions by bringing "run_id", "thread_id", "pc", and perhaps "sp", "call" and "frame".
  // Its "variables" go by their names, or for an argument of that frame by "#" and its number.
  RemoteDebugger(Channel channel, const Json& request) : channel_(channel), request_(request) {}

  Program program() override;
  Variable evaluate(const std::string& expression) override;
  Variable evaluate_without_calls(const std::string& expression) override {
    return variable_from(channel_.ask("evaluate_without_calls", expression));
  }
  TypePtr type_of(const std::string& expression) override;
  std::optional<Frame> frame(std::optional<std::int64_t> level) override;
  std::vector<Local> globals(std::int64_t level) override {
    return locals_from(channel_.ask("globals", level));
  }
  void select_thread(std::optional<std::int64_t> id) override;
  Call current_call() override;
  std::optional<std::uint64_t> read_register(const std::string& name) override;
  Breakpoints& breakpoints() override;
  Process* process() override;
  TypePtr find_type(const std::string& name) override;
  std::optional<Address> find_symbol(const std::string& name) override {
    return unless_null<Address>(channel_.ask("find_symbol", name));
  }
  std::optional<Address> find_function(const std::string& name) override { return find_symbol(name); }
  std::optional<std::string> symbol_at(Address address) override {
    return unless_null<std::string>(channel_.ask("symbol_at", address));
  }

  // The value that GDB wants a summary of.
  Variable subject() const { return variable_from(channel_.ask("subject")); }

 private:
  std::vector<Local> locals_from(const Json& listed);
  // Null unless the request has it.
  const Json* brought(const char* key) const;
  const Json* brought_variable(const std::string& name) const;

  Variable variable_from(const Json& reply) const;

  Channel channel_;
  const Json& request_;
  Machine machine_;
  bool is_elsewhere_ = false;  // Another thread than that of the hit is selected.
};

}  // namespace tensorloupe::gdb
