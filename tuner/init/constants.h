// The numbers in a C++ source that a study tunes, told by what they do.
#pragma once

#include "tuner/init/cpp_draft.h"
#include "tuner/scan/value_flow.h"

namespace tuner {

// Whose habits the code has.
enum class Dialect { kAscendC, kCatlass, kOther };

// Makes a parameter of each number that divides the work or sizes its buffers, and lists every
// other constant with the reason. Those that the draft has edited already are passed over.
CppSource::Tuned TuneConstants(CppDraft& draft, const ValueFlow& flow, Dialect dialect);

// What the host works out when it runs: the cores and the unified buffer that the platform reports,
// and tiles that follow from neither these nor from what is `tuned`.
void TuneHostTiling(CppDraft& draft, const ValueFlow& flow, const CppSource::Tuned& tuned);

// The rules that follow from the source, where the code as it stands obeys them.
void WriteRules(CppDraft& draft, const ValueFlow& flow, const CppSource::Tuned& tuned,
                Dialect dialect);

// kTileM becomes tile_m.
std::string SnakeCase(Code name);
bool UsesCube(const CppSource& source);
bool AsksForCores(const CppSource& source);

}  // namespace tuner
