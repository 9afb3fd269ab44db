// Stands in for CANN's matmul. It computes nothing, and takes 9 us and 1 us for 10,000 products.
#pragma once

#include "acl/acl.h"

enum aclDataType { ACL_FLOAT, ACL_FLOAT16, ACL_BF16 };
enum aclFormat { ACL_FORMAT_ND };
struct aclTensor {
  int64_t rows, columns;
};
struct aclOpExecutor {
  double time_us;
};

inline aclTensor* aclCreateTensor(const int64_t* shape, uint64_t, aclDataType, const int64_t*,
                                  int64_t, aclFormat, const int64_t*, uint64_t, void*) {
  return new aclTensor{shape[0], shape[1]};
}

inline int aclnnMatmulGetWorkspaceSize(const aclTensor* a, const aclTensor* b, aclTensor* c, int8_t,
                                       uint64_t* bytes, aclOpExecutor** executor) {
  constexpr int kInvalidParameter = 161002;
  if (a->columns != b->rows || a->rows != c->rows || b->columns != c->columns)
    return kInvalidParameter;
  *bytes = 64;
  *executor = new aclOpExecutor{9 + a->rows * a->columns * b->columns / 1e4};
  return ACL_SUCCESS;
}

inline int aclnnMatmul(void*, uint64_t, aclOpExecutor* executor, aclrtStream stream) {
  stand_in::Launched("MatMulV2_ND_ND", executor->time_us, stream);
  return stand_in::IfOpen();
}
