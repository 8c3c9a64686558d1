#include "core/cpython/holders.h"

#include <algorithm>
#include <ranges>

#include "core/cpython/search.h"

namespace tensorloupe::python {

std::vector<Holder> find_holders(const std::vector<Frame>& frames, const Release& release,
                                 const std::vector<Range>& ranges) {
  std::vector<Holder> holders(ranges.size());
  constexpr TensorSearch::Reach kReach{.steps = 3, .parts = 1024, .total = 1 << 17, .takes_gradients = true};
  TensorSearch search(release, kReach, [&](const std::string& path, const std::function<Tensor()>& read) {
    attempt([&] {
      const TensorView view = read().view;
      const std::optional<Range> held = view.stored_range();
      for (std::size_t i = 0; held && i < ranges.size(); ++i) {
        if (holders[i].path.empty() && ranges[i].size != 0 && held->contains(ranges[i]))
          holders[i] = {path, view.address(), view.axes()};
      }
    });
    return std::ranges::count(holders, "", &Holder::path) != 0;
  });
  for (const Frame& frame : std::views::reverse(frames)) {
    attempt([&] {
      if (ranges.empty()) return;
      search.add(frame);
      search.run();
    });
  }
  return holders;
}

}  // namespace tensorloupe::python
