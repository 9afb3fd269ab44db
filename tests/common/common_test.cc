#include <random>

#include "common/files/hash.h"
#include "common/status/suggest.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tests/support/support.h"

namespace tuner {
namespace {

using ::testing::HasSubstr;

TEST(Pairs, InferTypes) {
  const Values values =
      Unwrap(ParsePairs("m=-16 eps=1e-05 on=True u=8,2,1 s='a b' id=007 v='1.10' q=\"4\" n=nan"));
  EXPECT_EQ(*values.Find("m"), Value(int64_t{-16}));
  EXPECT_EQ(*values.Find("eps"), Value(1e-5));
  EXPECT_EQ(*values.Find("on"), Value(true));
  EXPECT_EQ(*values.Find("u"), Value(IntList{8, 2, 1}));
  EXPECT_EQ(*values.Find("s"), Value("a b"));
  EXPECT_EQ(*values.Find("id"), Value("007"));
  EXPECT_EQ(*values.Find("v"), Value("1.10"));
  EXPECT_EQ(*values.Find("q"), Value(int64_t{4}));
  EXPECT_EQ(*values.Find("n"), Value("nan"));
}

TEST(Pairs, NameWhatIsWrong) {
  EXPECT_THAT(MessageOf(ParsePairs("m=1 n").status()), HasSubstr("found 'n'"));
  EXPECT_THAT(MessageOf(ParsePairs("m=1 m=2").status()), HasSubstr("twice"));
  EXPECT_THAT(MessageOf(ParsePairs("m='1").status()), HasSubstr("never closed"));
  EXPECT_THAT(MessageOf(ParsePairs("1m=1").status()), HasSubstr("not a name"));
}

TEST(Pairs, ArgumentsMayHoldSeveralOrOneWithSpaces) {
  EXPECT_EQ(FormatPairs(Unwrap(ParsePairArguments({"m=1 n=2", "note=it's so"}))),
            R"(m=1 n=2 note='it'\''s so')");
}

TEST(Pairs, AnyTextSurvivesPrintingAndTheWire) {
  const std::string alphabet = "01.,e-a '\"\\$;=\n";
  std::mt19937 random(3);
  for (int round = 0; round < 3000; ++round) {
    std::string text(random() % 6, ' ');
    for (char& c : text) c = alphabet[random() % alphabet.size()];
    const Values read = Unwrap(ParsePairs(FormatPairs({{"x", text}})));
    ASSERT_EQ(ToText(*FromWire(ToWire(read)).Find("x")), text);
  }
}

TEST(Values, AreEqualInAnyOrderAndSpelling) {
  EXPECT_TRUE(Unwrap(ParsePairs("a=1 b=2.0")) == Unwrap(ParsePairs("b=2 a=1")));
  EXPECT_FALSE(Unwrap(ParsePairs("a='1 b=2'")) == Unwrap(ParsePairs("a=1 b=2")));
}

TEST(Hash, IsSha256AndKeepsFieldsApart) {
  EXPECT_EQ(HashOf("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_NE(Hasher().AddField("ab").AddField("c").Finish(),
            Hasher().AddField("a").AddField("bc").Finish());
}

TEST(DidYouMean, OffersOnlyNearNames) {
  EXPECT_EQ(DidYouMean("MatMl", {"softmax", "matmul"}), "; did you mean 'matmul'?");
  EXPECT_EQ(DidYouMean("conv", {"softmax", "matmul"}), "");
}

}  // namespace
}  // namespace tuner
