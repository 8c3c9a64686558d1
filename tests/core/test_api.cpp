#include <catch2/catch.hpp>

#include "core/api/client.h"
#include "tests/core/fake_host.h"
#include "tests/core/folder.h"

namespace tensorloupe::test {
namespace {

std::vector<double> values_of(const Client& client, const Operand& operand) {
  std::vector<double> values;
  for (const Scalar& value : client.call(print, {.operand = operand, .full = true}).items.values)
    values.push_back(to_double(value));
  return values;
}

}  // namespace

TEST_CASE("requests on files need no debugger") {
  const Folder folder;
  Session session;
  const Client client(session);
  const std::string raw = folder.put("a.bin", {1, 2, NAN, 4, 5, 6});
  const Operand matrix(raw, {.shape = "2,3", .dtype = "f32"});

  SECTION("print gives the ends of a large tensor") {
    const PrintResult result = client.call(print, {Operand(raw, {.dtype = "f32"}), 1, 5});
    CHECK(result.items.values == std::vector<Scalar>{1.0, 6.0});
  }
  SECTION("stats and matches") {
    CHECK(client.call(stats, {matrix}).statistics.tally.nan == 1);
    const Matches matches = client.call(find_matches, {matrix, "x>1.5", 2}).matches;
    CHECK(matches.count == 4);
    CHECK(matches.first.size() == 2);
  }
  SECTION("each format gives back what was saved") {
    for (const Format* format : all_formats()) {
      if (format->write == nullptr || format->list == nullptr) continue;
      const std::string path = folder.path / format->name;
      client.call(save, {matrix, location_to_write(path, format)});
      const Operand saved =
          format->name == "mtx"
              ? Operand("astype(file:" + path + ", float32)")
              : Operand("file:" + path,
                        {.shape = "2,3", .dtype = "f32", .format = std::string(format->name)});
      CHECK(client.call(stats, {saved, {.hash = true}}).statistics.hash ==
            client.call(stats, {matrix, {.hash = true}}).statistics.hash);
    }
  }
  SECTION("a snapshot outlives its file, and can be compared") {
    client.call(take_snapshot, {matrix, "old"});
    folder.put("a.bin", {1, 2, NAN, 4, 5, 7});
    CHECK(values_of(client, Operand("@old[1]")) == std::vector<double>{4, 5, 6});
    CHECK_FALSE(client.call(diff, {{matrix, "@old"}}).diagnosis.is_close());
    CHECK(client.call(diff, {{matrix, "@old"}, {.atol = 1}}).diagnosis.is_close());
  }
  SECTION("list marks the bad one") {
    client.call(save, {matrix, location_to_write((folder.path / "a.npz#q").string(), nullptr)});
    const Inventory found =
        client.call(list, {.under = Operand("file:" + (folder.path / "a.npz").string()), .only_bad = true});
    REQUIRE(found.tensors.size() == 1);
    CHECK(found.tensors[0].name == "#q");
  }
  SECTION("a variable is an error") {
    CHECK_THROWS_WITH(client.call(resolve, Operand("t")), Catch::Contains("there is no process"));
  }
}

TEST_CASE("Ctrl-C is no Error") {
  FakeHost host;
  host.is_impatient = true;
  const Client client(host.session, {&host, &host});
  const Operand vast("p", {.shape = "999999,999999", .strides = "0,0"});
  CHECK_THROWS_AS(attempt([&] { client.call(stats, {vast, {.hash = true}}); }), Cancelled);
}

TEST_CASE("a view and its snapshot keep the encoding") {
  FakeHost host;
  const Client client(host.session, {&host, &host});
  CHECK(client.call(resolve, Operand("t")).view.encoding() == Encoding::Plain);
  host.session.views.emplace("v", Operand("t", {.dtype = "u4"}));
  client.call(take_snapshot, {Operand("@v[1]"), "s"});
  CHECK(client.call(resolve, Operand("@v[0, 1:]")).view.encoding() == Encoding::Packed);
  CHECK(client.call(resolve, Operand("@s")).view.encoding() == Encoding::Packed);
}

TEST_CASE("an operand is parsed once, with its own options") {
  const Operand operand(" *a.b[i]->c[0, 1:n[2:3]][...] ", {.shape = "(m, f(1, 2),)"});
  const AccessPath& path = operand.path();
  CHECK(path.prefix == '*');
  CHECK(path.head->text == "a");
  CHECK(path.object->text == "a.b[i]->c");
  REQUIRE(path.subscripts.size() == 2);
  CHECK(path.subscripts[0]->last().last().text == "n[2:3]");
  CHECK(std::ranges::equal(operand.shape().value_or(std::vector<Expr>()), std::array{"m", "f(1, 2)"}, {},
                           &Expr::text));
  using Source = AccessPath::Source;
  for (const auto& [text, source] : {std::pair{"@v[0]", Source::Named},
                                     {"file:a=b.npy#c[0]", Source::File},
                                     {"py:x.y", Source::Python},
                                     {"0x10[:2]", Source::Address},
                                     {"py::x", Source::Program}})
    CHECK(Operand(text).path().source == source);
  CHECK_THROWS_WITH(Operand("t[i++]"), Catch::Contains("would change the program"));
  CHECK_THROWS_WITH(Operand("t", {.shape = "2,,3"}), Catch::Contains("an item is missing"));
}

}  // namespace tensorloupe::test
