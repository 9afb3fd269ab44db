// C++ as a row of tokens. Nothing is preprocessed.
#pragma once

#include <string_view>
#include <vector>

namespace tuner {

// A piece of a CppSource's code. It knows its place by its address, and lives as long as the
// source.
using Code = std::string_view;

// Without the white space at its ends.
Code Trimmed(Code code);
bool Encloses(Code outer, Code inner);
// Whether it starts as a name or a keyword does.
bool IsWord(Code token);
bool IsNumber(Code token);
// Whether `name` is in it as a whole word.
bool HasWord(Code code, Code name);
// The length of the string or character literal that `rest` starts with, at its quote.
size_t LiteralLength(Code rest, bool raw);

// Of the directives only `#define` and `#pragma` are kept: as that token, their text and "\n".
// `a##b` is one word, and `>>` two tokens.
class Tokens {
 public:
  // `code` has no comments.
  explicit Tokens(Code code);

  size_t size() const { return tokens_.size(); }
  // Empty outside the row, before it too.
  Code operator[](size_t at) const { return at < tokens_.size() ? tokens_[at] : Code(); }
  // From token `from` up to but without token `to`.
  Code Text(size_t from, size_t to) const;

  // The other of a pair of round, square or curly brackets. `at` itself for any other token.
  size_t Partner(size_t at) const { return at < partners_.size() ? partners_[at] : at; }
  // The `>` that ends the template arguments opened at `at`, or `at` if they are none.
  size_t AnglePartner(size_t at) const;
  // The token after `at`, past the brackets or template arguments that it opens.
  size_t Next(size_t at) const;
  // The items of a list, between `from` and `to`.
  std::vector<Code> Items(size_t from, size_t to, Code separator = ",") const;

 private:
  void PairBrackets();

  std::vector<Code> tokens_;
  std::vector<size_t> partners_;
};

}  // namespace tuner
