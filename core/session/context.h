#pragma once

#include "core/session/session.h"

namespace tensorloupe {

// What one request works with.
struct Context : OpenContext {
  Context(Session& session, Evaluator& evaluator, Console& console, Debugger& debugger)
      : OpenContext{session, evaluator, console, debugger, session.settings.threads}, session(session) {
    on_file = [&session](const Path& path) { session.note_file(path); };
  }

  Session& session;
};

}  // namespace tensorloupe
