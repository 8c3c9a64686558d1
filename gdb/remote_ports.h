#pragma once

#include <nlohmann/json.hpp>

#include "core/host/console.h"
#include "core/host/debugger.h"
#include "gdb/bridge.h"

// The core's ports, each call of which is a question to gdb/tensorloupe_gdb/host.py.
namespace tensorloupe::gdb {

using Json = nlohmann::json;

std::string to_text(const Json& json);

struct Channel {
  tensorloupe_ask ask_callback;
  tensorloupe_read read_callback;

  // Throws what GDB threw, as an Error.
  Json ask(const Json& question) const;
};

class RemoteDebugger final : public Debugger {
 public:
  explicit RemoteDebugger(Channel channel) : channel_(channel) {}

  Program program() override;
  Variable evaluate(const std::string& expression) override;
  TypePtr find_type(const std::string& name) override;
  std::optional<Address> find_symbol(const std::string& name) override;
  std::optional<std::string> symbol_at(Address address) override;

  // The value that GDB wants a summary of.
  Variable subject() const;

 private:
  Variable variable_from(const Json& reply) const;

  Channel channel_;
  Machine machine_;
};

class RemoteConsole final : public Console {
 public:
  explicit RemoteConsole(Channel channel) : channel_(channel) {}

  bool interrupted() override;
  void show_progress(const std::string& text) override;
  bool supports_unicode() override;

 private:
  Channel channel_;
  bool interrupted_ = false;
};

}  // namespace tensorloupe::gdb
