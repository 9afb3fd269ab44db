#include "store/service/salvaged_store.h"

namespace tuner {

absl::StatusOr<SalvagedStore> SalvagedStore::Open(const fs::path& damaged,
                                                  const fs::path& scratch) {
  SalvagedStore store;
  ASSIGN_OR_RETURN(store.summary, SalvageRecords(damaged, scratch));
  ASSIGN_OR_RETURN(store.records, StoreClient::Open(scratch, Access::kRead));
  return store;
}

}  // namespace tuner
