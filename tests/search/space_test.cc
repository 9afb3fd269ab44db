#include <map>
#include <nlohmann/json.hpp>

#include "search/expression/expression.h"
#include "search/space/nearby.h"
#include "tests/search/spaces.h"

namespace tuner {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string ValuesOf(const std::string& kind) {
  const auto space = MakeSpace("parameters { name: 'p' " + kind + " }");
  std::string text;
  for (const Value& value : space->parameters()[0].values) text += ToText(value) + " ";
  return text;
}

// "<field>: <message>".
std::string Refusal(const std::string& study) {
  const absl::Status status = TryMakeSpace(study, "m=64").status();
  return FieldOf(status) + ": " + MessageOf(status);
}

TEST(Space, ExpandsEveryKind) {
  EXPECT_EQ(ValuesOf("range { min: -2 max: 5 step: 3 }"), "-2 1 4 ");
  EXPECT_EQ(ValuesOf("ints: [4, 2]"), "4 2 ");
  EXPECT_EQ(ValuesOf("floats: [0.5, 1]"), "0.5 1.0 ");
  EXPECT_EQ(ValuesOf("bools: [true, false]"), "true false ");
  EXPECT_EQ(ValuesOf("strings: ['a; b', 'c']"), "a; b c ");
  EXPECT_EQ(ValuesOf("powers_of_two { min: 3 max: 16 }"), "4 8 16 ");
  EXPECT_EQ(ValuesOf("unroll_list { factors: [8, 3, 2] }"), "1 2,1 3,1 8,1 8,2,1 ");
}

TEST(Space, RefusalsNameTheFieldAndTheCause) {
  const std::string a = "parameters { name: 'a' ints: [0, 1, 2] } ";
  const auto second = [&](const std::string& body) { return a + "parameters { " + body + " }"; };
  for (const auto& [study, field, cause] : std::vector<std::array<std::string, 3>>{
           {second("name: 'b'"), "parameters[1]:", "no values"},
           {second("name: 'b' ints: 1 bools: true"), "parameters[1]:", "both ints and bools"},
           {second("name: 'b' ints: [1, 1]"), "parameters[1].ints:", "'1' is given twice"},
           {second("name: 'b' floats: nan"), "parameters[1].floats:", "not a finite"},
           {second("name: 'b' range { min: 2 max: 1 }"), "parameters[1].range:", "min 2 is above"},
           {second("name: 'b' range { max: 4 step: 0 }"), "parameters[1].range:", "step must"},
           {second("name: 'b' range { min: -9223372036854775808 max: 9223372036854775807 }"),
            "parameters[1].range:", "the limit"},
           {second("name: 'b' powers_of_two { min: 5 max: 7 }"), ".powers_of_two:", "no power"},
           {second("name: 'b' unroll_list { factors: 0 }"), ".unroll_list:", "positive"},
           {second("name: 'a' ints: 1"), "parameters[1].name:", "used twice"},
           {second("name: 'm' ints: 1"), "parameters[1].name:", "a case has it"},
           {second("name: 'b-c' ints: 1"), "parameters[1].name:", "letters, digits"},
           {second("name: 'in' ints: 1"), "parameters[1].name:", "reserved"},
           {a + "derived { name: 'a' expression: '1' }", "derived[0].name:", "used twice"},
           {a + "derived { name: 'd' expression: 'd' }", "derived[0].expression:", "name 'd'"},
           {a + "derived { name: 'd' expression: 'm // a' }", "derived[0].expression:", "a=0 m=64"},
           {a + "derived { name: 'tile' expression: '1' } constraints: ['true', 'tilee > 0']",
            "constraints[1]:", "did you mean 'tile'?"},
           {a + "constraints: ['m % a == 0', 'a > 0']", "constraints[0]:", "division by zero"},
           {a + "constraints: 'a / 2'", "constraints[0]:", "must be a bool"},
       }) {
    EXPECT_THAT(Refusal(study), ::testing::AllOf(HasSubstr(field), HasSubstr(cause))) << study;
  }
}

TEST(Space, AnEarlierConstraintGuardsALaterOne) {
  const std::string study = "parameters { name: 'a' ints: [0, 1, 2] }" + Ranges("b", 3) +
                            "derived { name: 'd' expression: 'm // a' }";
  EXPECT_EQ(MakeSpace(study + "constraints: 'a > 0'", "m=4")->Count().legal, 6);
  EXPECT_EQ(MakeSpace(study + "constraints: ['a * b > 0', 'd > 2']", "m=4")->Count().legal, 3);
  EXPECT_TRUE(MakeSpace(study + "constraints: ['m > 0', 'b % m == 0']", "m=0")->empty());
}

TEST(Space, AnErrorMetLateMakesThePointIllegal) {
  const auto space = MakeSpace(Ranges("abc", 10000) + "constraints: '1 / (a + b + c - 3) > 0'");
  EXPECT_EQ(space->LateError(), std::nullopt);
  EXPECT_FALSE(space->IsLegal({0, 0, 0}));
  EXPECT_THAT(space->LateError().value_or(""), HasSubstr("a=1 b=1 c=1"));
}

TEST(Space, FindsAndExplainsConfigurations) {
  const auto space = MakeSpace(Ranges("a", 4) + R"(
      parameters { name: 'unroll' unroll_list { factors: 2 } }
      derived { name: 'waves' expression: 'ceil_div(m, a)' }
      derived { name: 'load' expression: 'waves * hw.cores' }
      constraints: 'load < 100')",
                               "m=10", "cores=10");
  const auto why = [&](const char* pairs) { return space->WhyOutside(Unwrap(ParsePairs(pairs))); };
  EXPECT_EQ(space->Find(Unwrap(ParsePairs("unroll=1 a=2.0"))), (Point{1, 0}));
  EXPECT_EQ(space->Find(Unwrap(ParsePairs("unroll=1 a=1"))), std::nullopt);
  EXPECT_EQ(why("a=7 unroll=1"), "a=7 is not among its values");
  EXPECT_THAT(why("a=1 unroll=1"), HasSubstr("load < 100"));
  EXPECT_THAT(why("a=2"), HasSubstr("no value for 'unroll'"));
  EXPECT_THAT(why("a=2 unrol=1"), HasSubstr("did you mean 'unroll'?"));
  EXPECT_THAT(space->InputsOf("load"), ElementsAre("a", "hw.cores", "m"));
  EXPECT_EQ(ToText(*Unwrap(space->Scope(Unwrap(ParsePairs("a=7 unroll=1")))).Find("load")), "20");
}

TEST(Space, CountsThePublishedSpaces) {
  REQUIRE_SHARED_DATA();
  // The lists that the hotspot file gives as Python code.
  const std::string to_ten = "range { min: 1 max: 10 }";
  std::string block_sizes = "ints: [1, 2, 4, 8, 16";
  for (int size = 32; size <= 1024; size += 32) block_sizes += fmt::format(", {}", size);
  const std::map<std::string, std::string> spelt = {
      {"[1, 2, 4, 8, 16] + list(range(32, 1024+1, 32))", block_sizes + "]"},
      {"[2**i for i in range(0, 6)]", "powers_of_two { max: 32 }"},
      {"[i for i in range(1, 11)]", to_ten},
      {"[i for i in range(1, 10+1)]", to_ten}};
  for (const auto& [name, legal, all] : {std::tuple{"convolution", 4362, 10240},
                                         {"gemm", 116928, 663552},
                                         {"hotspot", 82984, 4440000}}) {
    const auto file = nlohmann::json::parse(
        Unwrap(ReadFile(SharedData() / fmt::format("spaces/formats/{}.T1.json", name))));
    std::string study;
    for (const auto& parameter : file["ConfigurationSpace"]["TuningParameters"]) {
      const std::string values = parameter["Values"];
      study += fmt::format("parameters {{ name: {} {} }}", parameter["Name"].dump(),
                           spelt.contains(values) ? spelt.at(values) : "ints: " + values);
    }
    for (const auto& condition : file["ConfigurationSpace"]["Conditions"]) {
      study += " constraints: " + condition["Expression"].dump();
    }
    const Census census = MakeSpace(study)->Count();
    EXPECT_TRUE(census.exact);
    EXPECT_EQ(census.legal, legal);
    EXPECT_EQ(census.combinations, all);
  }
}

TEST(Space, SamplesHugeSpacesWhoseLegalPointsAreRare) {
  for (const char* constraints : {
           "['a == b', 'c == d', 'e % 10 == f % 10']",
           "'(a * 7919 + b * 104729 + c * 1299709 + d * 31 + e * 611953 + f * 17) % 100000 == 5'",
           "['a == b', 'b == c', 'c == d', 'd == e', 'e == f']",
       }) {
    const auto space = MakeSpace(Ranges("abcdef", 100) + "constraints: " + constraints);
    Random random(1);
    std::set<Point> points;
    for (int i = 0; i < 5; ++i) {
      const Point point = space->Sample(random).value();
      EXPECT_EQ(space->WhyOutside(space->ConfigurationAt(point)), "");
      points.insert(point);
    }
    EXPECT_GE(points.size(), 4) << constraints;
  }
}

TEST(Space, BacktracksWhereBlindDrawsFindNothing) {
  const auto space =
      MakeSpace(Ranges("abcd", 10000) + "constraints: ['a == b', 'b == c', 'c == d']");
  Random random(1);
  EXPECT_THAT(space->Sample(random).value(), ::testing::SizeIs(4));
  EXPECT_EQ(space->Next(space->First().value()), (Point{1, 1, 1, 1}));
}

TEST(Space, EstimatesWhatItCannotCount) {
  const Census census =
      MakeSpace(Ranges("abcdef", 100) + "constraints: '(a + b + c + d + e + f) % 4 == 0'")->Count();
  EXPECT_FALSE(census.exact);
  EXPECT_EQ(census.combinations, 1e12);
  EXPECT_NEAR(census.legal, 2.5e11, 5e9);
  EXPECT_NEAR(census.removals[0].breaking, 7.5e11, 5e9);
}

TEST(Space, SamplesEvenly) {
  const auto space = MakeSpace(Ranges("ab", 4) + "constraints: 'a <= b'");
  Random random(1);
  std::map<Point, int> counts;
  for (const Point& point : space->SampleMany(10000, random)) ++counts[point];
  EXPECT_EQ(counts.size(), 10);
  for (const auto& [point, count] : counts) EXPECT_NEAR(count, 1000, 150);
}

TEST(Space, TheNearestLegalPointChangesTheFewestParameters) {
  const auto space = MakeSpace(Ranges("abc", 9) + "constraints: 'a + b == 10'");
  EXPECT_EQ(NearestLegal(*space, {2, 2, 2}, 0), (Point{2, 6, 2}));
  EXPECT_EQ(Neighbours(*space, {2, 6, 2}).size(), 8);
}

// Judges every combination of four parameters from 1 to 4 by name, with no pruning and no groups.
Census CountNaively(const Space& space, const std::vector<std::string>& constraints,
                    std::set<Point>& legal) {
  Census census{.removals = std::vector<Census::Removal>(constraints.size())};
  for (uint32_t n = 0; n < 256; ++n) {
    const Point point = {n % 4, n / 4 % 4, n / 16 % 4, n / 64};
    const Values scope = Unwrap(space.Scope(space.ConfigurationAt(point)));
    std::vector<size_t> broken;
    for (size_t c = 0; c < constraints.size(); ++c) {
      if (!Unwrap(Unwrap(Expression::Parse(constraints[c])).Holds(scope))) broken.push_back(c);
    }
    for (const size_t c : broken) ++census.removals[c].breaking;
    if (broken.size() == 1) ++census.removals[broken[0]].breaking_alone;
    if (broken.empty()) legal.insert(point);
    EXPECT_EQ(space.IsLegal(point), broken.empty());
  }
  return census;
}

TEST(Space, AgreesWithANaiveWalkOnRandomStudies) {
  Random random(3);
  const auto pick = [&](std::string_view from) { return from[RandomIndex(from.size(), random)]; };
  for (int round = 0; round < 100; ++round) {
    std::string study = Ranges("abcd", 4) + "derived { name: 's' expression: 'a + c' }";
    std::vector<std::string> constraints(RandomIndex(4, random));
    for (std::string& constraint : constraints) {
      constraint = fmt::format("{} {} {} {}= {}", pick("abcds2"), pick("+*%"), pick("abcd3"),
                               pick("<>!="), pick("abcd24"));
      study += fmt::format(" constraints: '{}'", constraint);
    }
    SCOPED_TRACE(study);
    const auto space = MakeSpace(study);
    std::set<Point> legal;
    const Census expected = CountNaively(*space, constraints, legal);
    const Census census = space->Count();
    EXPECT_EQ(census.legal, legal.size());
    EXPECT_EQ(space->empty(), legal.empty());
    for (size_t c = 0; c < constraints.size(); ++c) {
      EXPECT_EQ(census.removals[c].breaking, expected.removals[c].breaking);
      EXPECT_EQ(census.removals[c].breaking_alone, expected.removals[c].breaking_alone);
    }
    std::vector<Point> walked;
    for (auto point = space->First(); point; point = space->Next(*point)) walked.push_back(*point);
    for (std::vector<Point> points : {walked, space->List(256).value()}) {
      std::ranges::sort(points);
      EXPECT_TRUE(std::ranges::equal(points, legal));
    }
    for (const Point& point : space->SampleMany(10, random)) EXPECT_TRUE(legal.contains(point));
  }
}

}  // namespace
}  // namespace tuner
