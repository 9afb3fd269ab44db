#!/usr/bin/env bash
# Compiles one program for this processor, into the current folder.
set -euo pipefail

program=${1:?usage: build.sh driver|reference}
# On aarch64 GCC's early scheduling hoists so many loads that large register tiles spill.
flags=(-std=c++20 -O2 -march=native -ffp-contract=fast -fno-schedule-insns -Wall -Wextra)

# Unquoted, as in make: CXX may hold several words, such as "ccache g++".
${CXX:-g++} "${flags[@]}" "$(dirname "$0")/$program.cc" -o "$program" -ldl
