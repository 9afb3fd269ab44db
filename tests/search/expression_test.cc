#include "search/expression/expression.h"

#include "common/values/pairs.h"
#include "search/statistics/random.h"
#include "tests/support/support.h"

namespace tuner {
namespace {

using ::testing::HasSubstr;

// "<type> <value>", or the error.
std::string Result(const std::string& text) {
  Values scope = Unwrap(ParsePairs("m=100 half=0.5 policy=preload unroll=32,8,1 on=true len=3"));
  scope.Set("hw.cores", int64_t{20});
  const auto expression = Expression::Parse(text);
  if (!expression.ok()) return MessageOf(expression.status());
  const auto value = expression->Evaluate(scope);
  if (!value.ok()) return MessageOf(value.status());
  return fmt::format("{} {}", TypeName(*value), ToText(*value));
}

std::string Repeated(const std::string& text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

using Table = std::vector<std::pair<const char*, const char*>>;

TEST(Expression, GivesWhatPythonGives) {
  for (const auto& [text, expected] : Table{
           {"1 + 2 * 3 - 4", "int 3"},
           {"8 / 2", "float 4.0"},
           {"-7 // 2", "int -4"},
           {"-7 % 3", "int 2"},
           {"7 % -3", "int -2"},
           {"7.5 // 2", "float 3.0"},
           {"-7.5 % 2", "float 0.5"},
           {"-2 ** 2", "int -4"},
           {"2 ** 3 ** 2", "int 512"},
           {"2 ** -1", "float 0.5"},
           {"(-2) ** 63", "int -9223372036854775808"},
           {"1e-3 * 1_000 + .5 + 0x10", "float 17.5"},
           {"1 < m <= 100 != 7", "bool true"},
           {"3 > 2 > 2", "bool false"},
           {"9007199254740993 == 9007199254740992.0", "bool false"},
           {"not m == 1 and on", "bool true"},
           {"0 or m", "int 100"},
           {"False and 1 / 0", "bool false"},
           {"1 / 0 if false else 1 if on else 2", "int 1"},
           {"True + true", "int 2"},
           {"policy + '_' + \"x\\\"\"", "text preload_x\""},
           {"policy in ('a', 'preload') and 'load' in policy", "bool true"},
           {"m not in [1, 100,]", "bool false"},
           {"8 in unroll and half in (0.5,)", "bool true"},
           {"unroll[0] + unroll[-1] + len(unroll) + len", "int 39"},
           {"unroll == [32, 8] + [1]", "bool true"},
           {"['a', 'b'][on] + policy[0]", "text bp"},
           {"min(m, 3, 4) + max(unroll) + max([1, half]) + abs(-2)", "int 38"},
           {"ceil_div(m, 16) + round_up(m, 16) + ceil_div(-7, 2)", "int 116"},
           {"log2(8) *\r\n hw.cores", "float 60.0"},
       }) {
    EXPECT_EQ(Result(text), expected) << text;
  }
}

TEST(Expression, ErrorsNameTheCause) {
  for (const auto& [text, expected] : Table{
           {"m // 0", "division by zero in '//' of int 100 and int 0"},
           {"half % 0", "division by zero in '%' of float"},
           {"0 ** -1", "division by zero in '**'"},
           {"m ** 10", "overflow in '**' of int 100 and int 10"},
           {"(-2) ** 63 // -1", "overflow in '//'"},
           {"1e308 * 10", "overflow in '*'"},
           {"(-1) ** half", "no real result in '**'"},
           {"log2(0)", "'log2' needs a positive number"},
           {"policy * 2", "'*' cannot take text and int"},
           {"m == '100'", "'==' cannot take int and text"},
           {"m in ['a']", "'in' cannot take int and text"},
           {"not policy", "'not' cannot take text"},
           {"unroll[3]", "index 3 is out of range for length 3"},
           {"m[0]", "'[]' cannot take int"},
           {"min([])", "'min' of an empty list"},
           {"", "column 1: expected a value, but the expression ends"},
           {"(m + 1", "column 7: expected ')'"},
           {"m m", "column 3: expected an operator, found 'm'"},
           {"m > 1 && on", "column 7: '&&' is not an operator; did you mean 'and'?"},
           {"m = 1", "did you mean '=='?"},
           {"m ≤ 1", "found '≤'"},
           {"1 + 'a", "column 5: the quote is never closed"},
           {"ceildiv(m, 2)", "unknown function 'ceildiv'; did you mean 'ceil_div'?"},
           {"abs(1, 2)", "'abs' takes 1 argument, not 2"},
           {"16k", "'16k' is not a number"},
           {"99999999999999999999", "out of range"},
       }) {
    EXPECT_THAT(Result(text), HasSubstr(expected)) << text;
  }
}

TEST(Expression, ChecksNamesOnEveryBranch) {
  const Expression expression = Unwrap(Expression::Parse("a if true else tile_n + a"));
  EXPECT_THAT(expression.names(), ::testing::ElementsAre("a", "tile_n"));
  EXPECT_EQ(MessageOf(expression.CheckNames({"a", "tile_m"})),
            "unknown name 'tile_n'; did you mean 'tile_m'?");
}

TEST(Expression, AConditionIsABoolOrAnInt) {
  EXPECT_TRUE(Unwrap(Unwrap(Expression::Parse("2")).Holds(Values())));
  EXPECT_FALSE(Unwrap(Expression::Parse("1 == 2 or 'b'")).Holds(Values()).ok());
}

TEST(Expression, LongChainsWorkAndDeepOnesAreRefused) {
  EXPECT_EQ(Result("1" + Repeated("+1", 30000)), "int 30001");
  EXPECT_EQ(Result("'a'" + Repeated("[0]", 20000)), "text a");
  EXPECT_THAT(Result("1" + Repeated("+1", 40000)), HasSubstr("the limit is 65536"));
  for (const char* opener : {"(", "-", "not ", "1**", "abs(", "[", "m[", "1 if 1 else "}) {
    EXPECT_THAT(Result(Repeated(opener, 5000) + "1"), HasSubstr("the limit of 100")) << opener;
  }
}

TEST(Expression, DivisionKeepsItsIdentities) {
  const Expression identities = Unwrap(Expression::Parse(
      "a // b * b + a % b == a and abs(a % b) < abs(b) and a % b * b >= 0 and "
      "ceil_div(a, b) == -(-a // b) and round_up(a, b) % b == 0 and (a + 0.0) // b == a // b"));
  Random random(1);
  std::uniform_int_distribution<int64_t> draw(-50, 50);
  for (int i = 0; i < 2000; ++i) {
    const Values scope = {{"a", draw(random)}, {"b", draw(random) | 1}};
    ASSERT_TRUE(Unwrap(identities.Holds(scope))) << FormatPairs(scope);
  }
}

TEST(Expression, AnyRunOfTokensGivesTheSameInBrackets) {
  const std::vector<std::string> tokens = {
      "m", "0",  "2",   "half", "policy", "unroll", "+", "-", "*", "//", "%",    "**",
      "<", "==", "and", "or",   "in",     "not",    "(", ")", "[", "]",  "min(", "on"};
  Random random(2);
  int evaluated = 0;
  for (int i = 0; i < 20000; ++i) {
    std::string text;
    for (size_t n = 1 + RandomIndex(6, random); n > 0; --n) {
      text += tokens[RandomIndex(tokens.size(), random)] + " ";
    }
    const std::string result = Result(text);
    if (result.starts_with("column")) continue;
    ASSERT_EQ(Result("(" + text + ")"), result) << text;
    ++evaluated;
  }
  EXPECT_GT(evaluated, 1000);
}

}  // namespace
}  // namespace tuner
