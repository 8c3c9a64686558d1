// The command layer over a fake debugger. The real ones are driven from tests/e2e.
#include <unistd.h>

#include <catch2/catch.hpp>
#include <sstream>

#include "core/adapters/kit/type_name.h"
#include "core/commands/arguments.h"
#include "core/target/local_process.h"
#include "tests/core/fake_host.h"

namespace tensorloupe::test {
namespace {

using Words = std::vector<std::string>;

}  // namespace

TEST_CASE("options are found around an expression, and not inside it") {
  constexpr auto kKnown = std::to_array<Option>({{"edge", "N"}, {"against", "T"}, {"json"}});
  const Arguments arguments(R"( --edge=-2 a - b->m["x --json"][i --j] --against ref[0, :] )", kKnown);
  CHECK(arguments.expression() == R"(a - b->m["x --json"][i --j])");
  CHECK(arguments.value("edge") == "-2");
  CHECK(arguments.value("against") == "ref[0, :]");
  CHECK_FALSE(arguments.has("json"));
  CHECK(Arguments(R"(-x --against "file:my \"refs\".npz")", kKnown).value("against") ==
        R"(file:my "refs".npz)");
  CHECK(Arguments("--json -- --edge", kKnown).expression() == "--edge");
  CHECK(Arguments("m[']'] + 1'000", kKnown).expression() == "m[']'] + 1'000");
}

TEST_CASE("the debugger is asked for names only") {
  FakeHost host;
  CHECK(host.run("tensor-print", "p[n - 1, -n:] --shape n,t[1][0]").text == "int32[2] cpu\n[4, 5]\n");
  CHECK(host.evaluated == Words{"n", "t", "p", "n", "n"});
}

TEST_CASE("text from the program is escaped") {
  CHECK_THAT(FakeHost().run("tensor-stats", "t").text, Catch::StartsWith(R"(t: int32[2, 3] cpu, \x1b[2J,)"));
  CHECK_THAT(FakeHost().run("tensor-stats", "t --json").text, Catch::Contains(R"("\u001b[2J")"));
}

TEST_CASE("any line gives a result or a one-line error") {
  const std::initializer_list<std::string_view> pieces = {"t",
                                                          "t",
                                                          "p",
                                                          "n",
                                                          "@v",
                                                          "v ",
                                                          "[",
                                                          "[",
                                                          "]",
                                                          "]",
                                                          ":",
                                                          ",",
                                                          "...",
                                                          "None",
                                                          "0",
                                                          "1",
                                                          "-1",
                                                          "-",
                                                          "*",
                                                          "&",
                                                          "(",
                                                          ")",
                                                          "\"",
                                                          "'",
                                                          "\\",
                                                          ".",
                                                          "->",
                                                          "::",
                                                          " ",
                                                          "9223372036854775807",
                                                          "-9223372036854775808",
                                                          "[0]",
                                                          "[::-1]",
                                                          "[:n]",
                                                          " --shape ",
                                                          " --shape 0,",
                                                          " --strides ",
                                                          " --dtype u8",
                                                          " --dtype c128",
                                                          " --order F",
                                                          " --edge ",
                                                          " --axis ",
                                                          " --json",
                                                          " -- ",
                                                          "=",
                                                          "\xff"};
  Random random(7);
  FakeHost host;
  int succeeded = 0;
  for (int round = 0; round < 30000; ++round) {
    std::string line(random.one_of<std::string_view>({"t", "p", "v t", ""}));
    for (std::int64_t i = random.between(0, 7); i > 0; --i) line += random.one_of(pieces);
    const CommandResult outcome =
        host.run(random.one_of({"tensor-print", "tensor-stats", "tensor-view"}), line);
    succeeded += outcome.succeeded ? 1 : 0;
    const bool is_clear = outcome.text.find('\n') == std::string::npos &&
                          outcome.text.find("; ") != std::string::npos &&
                          outcome.text.find("internal error") == std::string::npos;
    if (!outcome.succeeded && !is_clear) FAIL(line << " gave " << outcome.text);
  }
  CHECK(succeeded > 1000);
}

TEST_CASE("the longest expression does not exhaust the stack") {
  std::string sum = "t[0";
  std::string nested = "t[";
  for (int i = 0; i < 2000; ++i) sum += "+0";
  for (int i = 0; i < 1000; ++i) nested += "p[";
  CHECK_THAT(FakeHost().run("tensor-print", sum + "]").text, Catch::Contains("[0, 1, 2]"));
  CHECK_THAT(FakeHost().run("tensor-print", nested + "0" + std::string(1001, ']')).text,
             Catch::Contains("nested more than"));
}

TEST_CASE("help fits in 80 columns") {
  for (const CommandHelp& help : command_help()) {
    std::istringstream lines(help.brief + "\n" + help.details);
    for (std::string line; std::getline(lines, line);) CHECK(line.substr(0, 79) == line);
  }
}

TEST_CASE("completion") {
  FakeHost host;
  REQUIRE(host.run("tensor-view", "rows t").succeeded);
  const auto words = [&](std::string_view name, std::string_view line) {
    return complete(host.session, name, line);
  };
  CHECK(words("tensor-print", "t --s") == Words{"--style", "--shape", "--strides"});
  CHECK(words("tensor-stats", "t --style ") == Words{"default", "marian", "shortfin"});
  CHECK(words("tensor-stats", "t --dtype bf") == Words{"bfloat16"});
  CHECK(words("tensor-stats", "t --order=") == Words{"--order=C", "--order=F"});
  CHECK(words("tensor-print", "@r") == Words{"@rows"});
  CHECK(words("tensor-print", "t --edge ") == Words{});
  CHECK(words("tensor-config", "direct-read o") == Words{"off", "on"});
  CHECK(words("tensor-print", "--edge 2 lay") == std::nullopt);
}

TEST_CASE("type names are taken apart in one way for every spelling") {
  CHECK(template_name("const std::__1::vector<float, std::__1::allocator<float> >") == "std::vector");
  CHECK(template_name("std::vector<float>::iterator") == "std::vector<float>::iterator");
  CHECK(template_arguments("Map<Matrix<float, 1, 2> const, 0, void (*)(int, int)>") ==
        Words{"Matrix<float, 1, 2> const", "0", "void (*)(int, int)"});
  CHECK(integer_argument("std::array<int, 4UL>", 1) == 4);
  CHECK(integer_argument("Block<M, -1, 1, true>", 1) == -1);
  CHECK(integer_argument("Block<M, -1, 1, true>", 3) == std::nullopt);
}

TEST_CASE("a pid that we do not trace is never read directly") {
  // This memory even agrees with the process, as a core file of a live one would.
  struct OwnMemory final : Memory {
    OwnMemory() : Memory({}) {}
    std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      std::copy_n(reinterpret_cast<const std::byte*>(address.value), destination.size(), destination.begin());
      return std::nullopt;
    }
  } memory;
  CHECK_FALSE(LocalProcess::prove(getpid(), memory));
}

}  // namespace tensorloupe::test
