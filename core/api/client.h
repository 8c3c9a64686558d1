#pragma once

#include "core/api/checkpoints.h"
#include "core/api/diff.h"
#include "core/api/list.h"
#include "core/api/load.h"
#include "core/api/print.h"
#include "core/api/save.h"
#include "core/api/stats.h"
#include "core/operand/resolve.h"

namespace tensorloupe {

// Makes requests without a command line. Without a debugger, files and snapshots work, and the rest says that
// there is no process.
//
//   Session session;
//   const StatsResult result = Client(session).call(stats, {Operand("file:a.npy[0]")});
//
// A result may refer to the program's memory. It is read only on the debugger's thread, and before the
// program moves.
class Client {
 public:
  // Either may be null.
  struct Ports {
    Debugger* debugger;
    Console* console;
  };

  explicit Client(Session& session, Ports ports = {}) : session_(session), ports_(ports) {}

  // `operation` is one of this folder's, or `resolve`. Throws Error, or Cancelled.
  template <class Result, class Request, class OwnContext>
  Result call(Result (*operation)(const Request&, const OwnContext&),
              const std::type_identity_t<Request>& request) const {
    std::optional<Result> result;
    run([&](const Context& context) { result.emplace(operation(request, context)); });
    if (!result) throw Cancelled();
    return std::move(*result);
  }

  // The same for any work.
  void run(const std::function<void(const Context&)>& work) const;

 private:
  Session& session_;
  Ports ports_;
};

}  // namespace tensorloupe
