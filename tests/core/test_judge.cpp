#include <cfloat>
#include <cmath>

#include "core/hunt/report/wording.h"
#include "core/operand/operand_parts.h"
#include "tests/core/folder.h"
#include "tests/core/made_up_run.h"

namespace tensorloupe::test {
namespace {

using hunt::Finding;
using hunt::Origin;
using hunt::Verdict;

constexpr float kInf = INFINITY;

std::string explanation_in(const MadeUpRun& run) {
  return wording_of(run.finding(), run.request).explanation;
}

Origin origin_in(const MadeUpRun& run) { return run.cause<Verdict::BadInput>().origin; }

hunt::Summary::Against against_in(const MadeUpRun& run) {
  return run.judge.summary().against.value_or(hunt::Summary::Against{});
}

// An operation of a chain, each of which takes the output before it. Outputs of one seed are the same.
struct Link {
  std::string op;
  std::uint64_t seed;
  float scale = 1;
  std::int64_t line = 0;
  std::string name;
};
using Chain = std::vector<Link>;

void play(MadeUpRun& run, const Chain& chain) {
  TensorView last = run.tensor({1});
  for (const Link& link : chain) {
    Random random(link.seed);
    std::vector<float> values(32);
    for (float& value : values) value = static_cast<float>(random.normal()) * link.scale;
    const TensorView output = run.tensor(values);
    Operation made = operation(link.op, {std::exchange(last, output)}, output);
    made.name = link.name;
    run.line = link.line;
    run.check(made);
  }
  run.judge.finish();
}

std::string recorded(const Path& folder, const Chain& chain, bool with_values = true) {
  MadeUpRun run({.to = folder, .with_values = with_values});
  play(run, chain);
  return folder;
}

}  // namespace

TEST_CASE("a healthy operation is a step, and asks nothing of its call site", "[judge]") {
  MadeUpRun run;
  run.call("log", {run.tensor({1, 2})}, {0, 0.5});
  REQUIRE(run.steps.size() == 1);
  const auto measures = run.steps[0].measures.value_or(hunt::Step::Measures{});
  CHECK(measures.range == std::pair(0.0, 0.5));
  CHECK(run.questions == 0);
  CHECK(run.judge.summary().checked == 1);
  CHECK(run.findings.empty());
}

TEST_CASE("a new NaN is a finding, and what inherits it is none", "[judge]") {
  MadeUpRun run;
  const TensorView x = run.call("neg", {run.tensor({-1, 2, -3})}, {1, -2, 3});
  const TensorView bad = run.call("log", {x}, {0, NAN, 1});
  run.call("sum", {run.call("exp", {bad}, {1, NAN, 3})}, {NAN});
  CHECK(run.finding().op == "log");
  CHECK(run.finding().index == 2);
  CHECK(run.finding().verdict.element == 1);
  CHECK(run.finding().inputs[0].element == Scalar(-2.0));
  CHECK(explanation_in(run) == "log of a negative number");

  run.call("sqrt", {run.call("neg", {bad}, {0, NAN, -1})}, {0, NAN, NAN});
  REQUIRE(run.findings.size() == 2);
  CHECK(run.findings[1].verdict.element == 2);
}

TEST_CASE("a NaN that no operation made is blamed on the input, once it is computed with", "[judge]") {
  MadeUpRun run;
  const TensorView joined = run.call("cat", {run.tensor({1, NAN}), run.tensor({2})}, {1, NAN, 2});
  CHECK(run.findings.empty());
  CHECK(run.judge.summary().unreported == 1);
  run.call("mul", {run.tensor({1, 1, 1}), joined}, {1, NAN, 2});
  run.call("exp", {joined}, {3, NAN, 7});
  CHECK(run.finding().verdict.input == 1);
  CHECK(origin_in(run).clue == Origin::Clue::None);
}

TEST_CASE("memory that is used again does not keep the origin of its old values", "[judge]") {
  MadeUpRun run;
  const TensorView freed = run.call("log", {run.tensor({-1, 1})}, {NAN, 0});
  run.call("exp", {run.heap().put<float>(freed, {0, NAN})}, {1, NAN});
  REQUIRE(run.findings.size() == 2);
  CHECK(run.findings[1].verdict.input == 0);

  // The old NaN is still there, beside the new one.
  const TensorView partly_used = run.call("log", {run.tensor({1, -1})}, {0, NAN});
  run.call("exp", {run.heap().put<float>(partly_used, {NAN, NAN})}, {NAN, NAN});
  REQUIRE(run.findings.size() == 4);
  CHECK(run.findings[3].verdict.input == 0);
}

TEST_CASE("a mask is no finding until it makes a NaN", "[judge]") {
  MadeUpRun run;
  const std::vector<float> values{0, -kInf};
  const TensorView mask = GENERATE(false, true) ? run.call("fill", {}, values) : run.tensor(values);
  const TensorView scores = run.call("add", {run.tensor({1, 2}), mask}, {1, -kInf});
  run.call("softmax", {scores}, {1, 0});
  run.call("add", {run.tensor({1, -1e38F}), run.tensor({0, -FLT_MAX})}, {1, -kInf});
  CHECK(run.findings.empty());
  run.call("softmax", {run.call("slice", {scores}, {-kInf})}, {NAN});
  CHECK_THAT(explanation_in(run), Catch::Contains("everything in it is masked"));
}

TEST_CASE("what looks like a mask is none in a parameter or a factor", "[judge]") {
  MadeUpRun run;
  const bool is_parameter = GENERATE(false, true);
  Operation made = operation(is_parameter ? "add" : "mm", {run.tensor({1, 2}), run.tensor({0, -kInf})},
                             run.tensor({1, -kInf}));
  made.inputs[1].is_parameter = [=](const Scope&) { return is_parameter; };
  run.check(made);
  CHECK(run.finding().verdict.input == 1);
  CHECK((origin_in(run).clue == Origin::Clue::Parameter) == is_parameter);
}

TEST_CASE("a constant NaN is a finding once it spreads", "[judge]") {
  MadeUpRun run;
  run.line = 3;
  const TensorView marks = run.call("fill", {}, {NAN, 1});
  run.line = 4;
  run.call("exp", {marks}, {NAN, 3});
  CHECK(run.findings.empty());
  run.call("sum", {marks}, {NAN});
  CHECK(explanation_in(run) == "its bad values come from a constant in fill at train.py:3");
}

TEST_CASE("an operation in place is judged by a copy of its input", "[judge]") {
  MadeUpRun run;
  const TensorView x = run.tensor({1, -4});
  const auto in_place = [&](const std::string& op) {
    Operation made = operation(op, {x}, x);
    hunt::save_overwritten_inputs(made, run.scope, hunt::most_saved_bytes({}), run.job);
    run.heap().put<float>(x, {1, NAN});
    run.check(made);
  };
  in_place("sqrt");
  in_place("abs");
  CHECK(run.finding().inputs[0].element == Scalar(-4.0));
  CHECK(explanation_in(run) == "sqrt of a negative number");
}

TEST_CASE("a conversion that overflows is a finding, unless it makes a mask", "[judge]") {
  MadeUpRun run;
  const auto half = [&](std::uint16_t bits) { return run.heap().add<std::uint16_t>({bits}, "f16"); };
  run.check(operation("copy", {run.tensor({-1e9})}, half(0xfc00)));
  run.check(operation("copy", {run.tensor({7e4})}, half(0x7c00)));
  CHECK(run.finding().index == 2);
  CHECK_THAT(explanation_in(run), Catch::StartsWith("overflows float16"));
}

TEST_CASE("--when finds the first value that matches", "[judge]") {
  MadeUpRun run({.when = hunt::BadTest{"abs>100", parse_element_test("abs>100")}});
  run.call("neg", {run.call("mul", {run.tensor({1, 20})}, {10, 200})}, {-10, -200});
  CHECK(finding_title(run.finding(), run.request) == "mul made a value that matches abs>100, as operation 1");
}

TEST_CASE("--ignore accepts what follows too, and --name reports at the first use", "[judge]") {
  const auto exp_of_log = [](MadeUpRun& run) {
    run.call("exp", {run.call("aten::log", {run.tensor({-1})}, {NAN})}, {NAN});
  };
  MadeUpRun ignoring({.ignore = {"log"}});
  exp_of_log(ignoring);
  CHECK(ignoring.findings.empty());
  CHECK(ignoring.judge.unchecked().empty());

  MadeUpRun naming({.name = "ex*"});
  exp_of_log(naming);
  CHECK(origin_in(naming).clue == Origin::Clue::LeftOut);
  CHECK(origin_in(naming).operation.op == "aten::log");
  CHECK(naming.judge.unchecked().empty());

  MadeUpRun misspelt({.name = "epx"});
  exp_of_log(misspelt);
  CHECK(misspelt.findings.empty());
  CHECK(misspelt.judge.unchecked().count() == 2);
}

TEST_CASE("what cannot be read is counted, and told once", "[judge]") {
  MadeUpRun run;
  const auto unreadable = [](const Scope&) -> Tensor { throw Error(ErrorKind::Unsupported, "opaque", ""); };
  for (const char* const op : {"first", "second"}) run.check({.op = op, .outputs = {{"", unreadable}}});
  run.check({.op = "far", .outputs = {{"", [&](const Scope&) {
                                         return Tensor{
                                             .view = run.tensor({NAN}), .device = "cuda", .is_on_gpu = true};
                                       }}}});
  run.judge.add_blind_spot("a compiled kernel");
  run.judge.add_blind_spot("a compiled kernel");
  CHECK(run.skipped == std::vector<std::string>{"first", "far", ""});
  CHECK(run.judge.summary().checked == 0);
  CHECK(run.judge.unchecked().count() == 4);

  run.check({.op = "exp", .inputs = {{"", unreadable}}, .outputs = {operand(run.tensor({NAN}))}});
  CHECK(run.cause<Verdict::Computed>().unread_inputs == std::vector<std::size_t>{0});
}

TEST_CASE("a copy is not blamed for what it was given from afar, but for a freed input", "[judge]") {
  MadeUpRun run;
  OperationTensor input{"", [](const Scope&) -> Tensor { throw Error(ErrorKind::Unsupported, "far", ""); }};
  const auto copy = [&] {
    run.check(
        {.op = "to", .meaning = "copy", .inputs = {input}, .outputs = {operand(run.tensor({HUGE_VALF}))}});
  };
  copy();
  CHECK(run.findings.empty());
  input.lose({{8}, 4});
  copy();
  CHECK(run.findings.size() == 1);
}

TEST_CASE("a bad value that a collective brings is another rank's", "[judge]") {
  MadeUpRun run;
  const TensorView shared = run.tensor({1, 2});
  run.judge.receive(operation("allreduce", {shared}, shared), run, run.job);
  run.call("exp", {run.heap().put<float>(shared, {NAN, 4})}, {NAN, 55});
  CHECK(origin_in(run).clue == Origin::Clue::Collective);
  CHECK(run.finding().collectives_before == 1);
}

TEST_CASE("a trace tolerates a NaN, and names the first", "[judge]") {
  const Folder folder;
  MadeUpRun run({.to = folder.path});
  run.call("log", {run.tensor({-1})}, {NAN});
  run.call("sqrt", {run.tensor({-1})}, {NAN});
  CHECK(run.findings.empty());
  const hunt::Summary summary = run.judge.summary();
  CHECK((summary.first_tolerated && summary.first_tolerated->operation.op == "log"));
}

TEST_CASE("--against reports the first difference, and not what follows from it", "[judge]") {
  const Folder folder;
  const std::string good = recorded(folder.path, {{"add", 1}, {"mul", 2}, {"exp", 3}}, GENERATE(false, true));
  MadeUpRun run({.against = good});
  play(run, {{"add", 1}, {"mul", 2, 2}, {"exp", 3, 2}});
  CHECK(run.finding().index == 2);
  CHECK(run.finding().delay == Finding::Delay::None);
  CHECK(run.cause<Verdict::Differs>().rows.size() == 2);
}

TEST_CASE("close statistics are no proof", "[judge]") {
  const Folder folder;
  const bool with_values = GENERATE(false, true);
  MadeUpRun run({.against = recorded(folder.path, {{"add", 1}}, with_values), .closeness = {{.rtol = 1e-2}}});
  play(run, {{"add", 1, 1.001F}});
  CHECK(run.findings.empty());
  CHECK(run.judge.unchecked().empty() == with_values);
}

TEST_CASE("a difference after a missing operation waits for the next one", "[judge]") {
  const Folder folder;
  MadeUpRun run({.against = recorded(folder.path, {{"add", 1}, {"clone", 1}, {"mul", 2}, {"exp", 3}})});
  SECTION("which confirms it") {
    play(run, {{"add", 1}, {"mul", 2, 2}, {"exp", 3, 2}});
    CHECK(run.finding().op == "mul");
    CHECK(run.finding().delay == Finding::Delay::NextOperation);
    CHECK(run.cause<Verdict::Differs>().first_skipped == "clone");
  }
  SECTION("which shows that it was an extra one") {
    play(run, {{"add", 1}, {"mul", 9}, {"clone", 1}, {"mul", 2}, {"exp", 3}});
    CHECK(run.findings.empty());
    CHECK(against_in(run).extra.names == std::vector<std::string>{"mul"});
  }
}

TEST_CASE("a gap is a finding unless a later pair agrees", "[judge]") {
  const Folder folder;
  MadeUpRun run({.against = recorded(folder.path, {{"add", 1}, {"sqrt", 2}, {"exp", 3}})});
  SECTION("a replaced operation, whose result is used") {
    play(run, {{"add", 1}, {"pow", 2}, {"exp", 3}});
    CHECK(run.findings.empty());
    CHECK(run.judge.unchecked().empty());
  }
  SECTION("one whose result is not") {
    play(run, {{"add", 1}, {"pow", 2}});
    CHECK(run.finding().op == "pow");
    CHECK(run.finding().delay == Finding::Delay::EndOfRun);
    CHECK(run.cause<Verdict::NoPartner>().missing.names == std::vector<std::string>{"sqrt", "exp"});
  }
  SECTION("a run that ends early") {
    play(run, {{"add", 1}, {"sqrt", 2}});
    CHECK(run.finding().op == "exp");
  }
  SECTION("a reference that ends early") {
    play(run, {{"add", 1}, {"sqrt", 2}, {"exp", 3}, {"log", 4}});
    CHECK(run.findings.empty());
    CHECK(run.judge.unchecked().count() == 1);
  }
}

TEST_CASE("a hunt and a diff of its trace pair alike", "[judge]") {
  using Records = std::vector<std::optional<std::int64_t>>;
  constexpr auto kNone = std::nullopt;
  const Chain good{{"add", 1}, {"mul", 2}, {"add", 3}, {"add", 4}, {"exp", 5}};
  const auto [reference, chain, expected] = GENERATE_COPY(table<Chain, Chain, Records>({
      // A missing operation, also in a run with rounding errors.
      {good, {{"add", 1}, {"mul", 2}, {"add", 4}, {"exp", 5}}, {0, 1, 3, 4}},
      {good, {{"add", 1, 1.01F}, {"mul", 2, 1.01F}, {"add", 4, 1.01F}, {"exp", 5, 1.01F}}, {0, 1, 3, 4}},
      // Extra ones: out of place, and in the place of their like.
      {good, {{"add", 1}, {"add", 9}, {"mul", 2}, {"add", 3}}, {0, kNone, 1, 2}},
      {good,
       {{"add", 1}, {"mul", 2}, {"add", 8}, {"add", 9}, {"add", 3}, {"add", 4}},
       {0, 1, kNone, kNone, 2, 3}},
      // The runs part, and a later value is by chance that of another record.
      {good, {{"add", 1}, {"mul", 7}, {"add", 4}, {"add", 9}, {"exp", 6}}, {0, 1, 2, 3, 4}},
      // The last is still in doubt.
      {good, {{"add", 1}, {"exp", 9}}, {0, 4}},
      // Another branch of a script.
      {{{"add", 1, 1, 10}, {"add", 2, 1, 12}},
       {{"add", 1, 1, 10}, {"add", 9, 1, 11}, {"add", 2, 3, 12}},
       {0, kNone, 1}},
      // Named nodes in another order.
      {{{"mul", 1, 1, 0, "q"}, {"mul", 2, 1, 0, "k"}},
       {{"mul", 1, 1, 0, "k"}, {"mul", 9, 1, 0, "q"}},
       {1, 0}},
  }));
  const Folder folder;
  MadeUpRun run({.to = folder.path / "run",
                 .against = recorded(folder.path / "good", reference, GENERATE(false, true))});
  play(run, chain);
  Records hunted(chain.size());
  for (const hunt::ErrorRow& row : against_in(run).rows) hunted.at(row.index - 1) = row.record;
  CHECK(hunted == expected);
  CHECK(align_runs(Trace(folder.path / "run", std::nullopt, run.job), *run.reference, run.job).records ==
        expected);
}

}  // namespace tensorloupe::test
