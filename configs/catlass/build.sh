#!/usr/bin/env bash
# Compiles one of the programs here for A2 or A3. Usage: CATLASS_HOME=DIR build.sh basic.cpp
set -euo pipefail

bisheng -x asc "$1" -std=c++17 -O2 --npu-arch=dav-2201 -DCATLASS_ARCH=2201 -DK_MAX_SHAPE_DIM=0 \
  -I"$CATLASS_HOME/include" -I"$CATLASS_HOME/examples/common" \
  -I"$ASCEND_HOME_PATH/include" -I"$ASCEND_HOME_PATH/include/aclnn" \
  -L"$ASCEND_HOME_PATH/lib64" -ltiling_api -lnnopbase -lplatform -ldl -o matmul
