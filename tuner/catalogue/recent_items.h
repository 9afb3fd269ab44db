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
  explicit RecentItems(size_t most) : most_(most) {}

  // Null if it is not kept.
  std::shared_ptr<Item> Find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = places_.find(key);
    if (found == places_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->second;
  }

  void Keep(const std::string& key, std::shared_ptr<Item> item) {
    const std::scoped_lock lock(mutex_);
    if (const auto old = places_.find(key); old != places_.end()) entries_.erase(old->second);
    places_[key] = entries_.emplace(entries_.begin(), key, std::move(item));
    if (entries_.size() <= most_) return;
    places_.erase(entries_.back().first);
    entries_.pop_back();
  }

  void Clear() {
    const std::scoped_lock lock(mutex_);
    places_.clear();
    entries_.clear();
  }

 private:
  using Entries = std::list<std::pair<std::string, std::shared_ptr<Item>>>;

  size_t most_;
  std::mutex mutex_;
  // The last used first.
  Entries entries_;
  std::unordered_map<std::string, typename Entries::iterator> places_;
};

}  // namespace tuner
