#include "core/base/text.h"
#include "core/operand/tensor_finder.h"
#include "core/viewer/stop_state.h"

namespace tensorloupe::viewer {
namespace {

constexpr std::int64_t kMostRowsOfAVariable = 1024;

// After this, the search of a frame gives the debugger's thread back.
constexpr std::chrono::milliseconds kTimeSlice{10};

Inventory find_in_frame(StopState& state) {
  Inventory all;
  std::set<std::string> seen;
  for (bool is_done = false; !is_done;) {
    std::string name;
    try {
      state.in_debugger([&](const Context& context) {
        const Frame frame = context.debugger.frame(std::nullopt).value_or(Frame{});
        const auto end = std::chrono::steady_clock::now() + kTimeSlice;
        for (const Local& local : frame.locals) {
          if (!name.empty() && std::chrono::steady_clock::now() > end) return;
          if (!seen.insert(local.name).second) continue;
          name = local.name;
          TensorFinder finder(context, std::nullopt);
          finder.skip_measuring(kMostRowsOfAVariable);
          Frame part{frame.level, frame.function, frame.is_inlined};
          std::ranges::copy_if(frame.locals, std::back_inserter(part.locals),
                               [&](const Local& other) { return other.name == name; });
          finder.add_frame(part);
          finder.move_into(all);
        }
        is_done = true;
      });
    } catch (const Error& error) {
      if (name.empty()) throw;
      all.tensors.push_back({.name = name, .state = error});
    }
  }
  try {
    state.in_debugger([&](const Context& context) {
      TensorFinder finder(context, std::nullopt);
      finder.skip_measuring(4 * kMostRowsOfAVariable);
      finder.add_python_locals();
      finder.move_into(all);
    });
  } catch (const Error& error) {
    all.unchecked.add(error.what(), "Python's frame");
  }
  return all;
}

Json frame_group(StopState& state, History& history) {
  const Inventory found = find_in_frame(state);
  History::Listing listing{state.info().stop_number, state.info().location};
  Json rows = Json::array();
  for (const Listed& listed : found.tensors) {
    const std::string key = printable(listed.name);
    Json& row = rows.emplace_back(Json{{"name", key}, {"key", key}});
    if (const auto* measured = std::get_if<Listed::Measured>(&listed.state)) {
      row["signature"] = signature(measured->resolved.view);
      state.add_listed(key, measured->resolved);
      listing.objects.insert(state.identity_of(key, measured->resolved));
    } else {
      row["error"] = printable(std::get<Error>(listed.state).what());
    }
  }
  history.add(state.info().call, std::move(listing));
  return group_json("list", "Frame", std::move(rows), found.remarks, found.unchecked);
}

template <class Named>
Json named_group(std::string_view title, const Named& named) {
  Json rows = Json::array();
  for (const auto& entry : named) rows.push_back({{"name", "@" + entry.first}, {"key", "@" + entry.first}});
  return group_json("list", title, std::move(rows));
}

}  // namespace

Json list_groups(StopState& state, History& history) {
  const StopInfo& info = state.info();
  const Session& session = info.session;
  Json groups = Json::array();
  if (info.has_stop_names && session.stop_names)
    groups.push_back(named_group("Finding", session.stop_names->tensors));
  if (info.state == "stopped") groups.push_back(frame_group(state, history));
  if (!session.views.empty()) groups.push_back(named_group("Views", session.views));
  if (!session.snapshots.empty()) groups.push_back(named_group("Snapshots", session.snapshots));
  if (info.file) groups.push_back(info.file->group(info.precision()));
  if (info.hunt) groups.push_back(info.hunt->group(info.precision()));
  if (info.unreadable_file) groups.push_back(*info.unreadable_file);
  return groups;
}

}  // namespace tensorloupe::viewer
