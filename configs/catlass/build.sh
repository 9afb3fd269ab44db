#!/usr/bin/env bash
# Compiles one of the programs here. ARCH is 2201 for A2 and A3, and 3510 for Ascend950.
# Usage: CATLASS_HOME=DIR build.sh basic.cpp [ARCH]
set -euo pipefail

arch=${2:-2201}
flags=(--npu-arch="dav-$arch" -DCATLASS_ARCH="$arch" -DK_MAX_SHAPE_DIM=0)
if [[ $arch == 2201 ]]; then
  # As Catlass builds its examples, so that the times hold for its users.
  flags+=(-mllvm -cce-aicore-record-overflow=true -mllvm -cce-aicore-dcci-insert-for-scalar=false)
fi

bisheng -x asc "$1" -std=c++17 -O2 "${flags[@]}" \
  -I"$CATLASS_HOME/include" -I"$CATLASS_HOME/examples/common" \
  -I"$ASCEND_HOME_PATH/include" -I"$ASCEND_HOME_PATH/include/aclnn" \
  -L"$ASCEND_HOME_PATH/lib64" -ltiling_api -lnnopbase -lplatform -ldl -o matmul
