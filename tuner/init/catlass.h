// The parts of a Catlass study.
#pragma once

#include <vector>

#include "tuner/init/cpp_draft.h"
#include "tuner/scan/catlass_code.h"

namespace tuner {

// The L1 and L0 tiles of a matmul, all in one file, and its policy. The hardware's rules are in
// resources/init/catlass-space.mustache.
void DraftMatmul(CppDraft& draft, const std::vector<TileAlias>& l1,
                 const std::vector<TileAlias>& l0);

// Any other tiles, with a parameter for each side: attention's, a convolution's, an epilogue's.
void DraftTiles(CppDraft& draft, const std::vector<TileAlias>& tiles);

// The order in which the cores take the blocks, in the file that holds `code`.
void DraftSwizzle(CppDraft& draft, Code code);

// The shape's text with these sides, which are replacements.
std::string SpellShape(const Application& shape, const std::vector<std::string>& sides);

// Sets the case, and the commands that run the program and make its data. They follow the
// program's usage line and its README. `target` is empty unless it is one of Catlass's examples.
void DraftUsage(CppDraft& draft, const std::string& target);

}  // namespace tuner
