// A cache that forgets what was used longest ago.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace tuner {

// Thread-safe.
template <typename Item>
class RecentItems {
 public:
  // `most` limits the sum of the items' sizes. The latest item is kept whatever its size.
  explicit RecentItems(size_t most) : most_(most) {}

  // Null if it is not kept.
  std::shared_ptr<Item> Find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = places_.find(key);
    if (found == places_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->item;
  }

  void Keep(const std::string& key, std::shared_ptr<Item> item, size_t size = 1) {
    const std::scoped_lock lock(mutex_);
    if (const auto old = places_.find(key); old != places_.end()) Forget(old->second);
    places_[key] = entries_.insert(entries_.begin(), {key, std::move(item), size});
    held_ += size;
    while (held_ > most_ && entries_.size() > 1) Forget(std::prev(entries_.end()));
  }

  void Clear() {
    const std::scoped_lock lock(mutex_);
    places_.clear();
    entries_.clear();
    held_ = 0;
  }

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<Item> item;
    size_t size = 1;
  };
  using Entries = std::list<Entry>;

  void Forget(typename Entries::iterator entry) {
    held_ -= entry->size;
    places_.erase(entry->key);
    entries_.erase(entry);
  }

  size_t most_;
  size_t held_ = 0;
  std::mutex mutex_;
  // The last used first.
  Entries entries_;
  std::unordered_map<std::string, typename Entries::iterator> places_;
};

}  // namespace tuner
